// Colour pixels as uchar3, uchar4, a struct and interleaved bytes; doubles by accident; spaced chevrons.
#include "buffers.h"

struct Pixel {
  unsigned char b, g, r;
};

// x runs down the rows.
__global__ void toGrey(const uchar4 *const rgba, unsigned char *const grey, int numRows, int numCols) {
  int r = blockIdx.x * blockDim.x + threadIdx.x;
  int c = blockIdx.y * blockDim.y + threadIdx.y;
  if (r < numRows && c < numCols) {
    uchar4 p = rgba[r * numCols + c];
    grey[r * numCols + c] = .299 * p.x + .587 * p.y + .114 * p.z;
  }
}

__global__ void addAlpha(const uchar3 *bgr, uchar4 *rgba, int numRows, int numCols) {
  const int2 at = make_int2(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y);
  if (at.x >= numCols || at.y >= numRows) return;
  const uchar3 p = bgr[at.y * numCols + (numCols - 1 - at.x)];
  rgba[at.y * numCols + at.x] = make_uchar4(p.z, p.y, p.x, 255);
}

__global__ void sepia(Pixel *pixels, int count) {
  int i = threadIdx.x + blockIdx.x * blockDim.x;
  if (i >= count) return;
  Pixel &p = pixels[i];
  float tone = 0.39f * p.r + 0.77f * p.g + 0.19f * p.b;
  p.r = min(tone, 255.0f);
  p.g = min(tone * 0.89f, 255.0f);
  p.b /= 2;
}

__global__ void motionBlur(const unsigned char *in, unsigned char *out, int numRows, int numCols, int channels) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 2 || x >= numCols - 2 || y >= numRows) return;
  for (int c = 0; c < channels; ++c) {
    const unsigned char *p = &in[channels * (x + y * numCols) + c];
    out[p - in] = (p[-2 * channels] + p[-channels] + 4 * p[0] + p[channels] + p[2 * channels] + 4) >> 3;
  }
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int numCols = options.integer("width", 4096), numRows = options.integer("height", 3072);
  int channels = options.integer("channels", 3), count = numRows * numCols;
  unsigned char *bgr = results.keep(upload(random.image(numCols, numRows, 3)), 3 * (size_t)count);
  unsigned char *layers = upload(random.image(numCols, numRows, channels));
  unsigned char *grey = results.zeros<unsigned char>(count);
  unsigned char *blurred = results.zeros<unsigned char>((size_t)count * channels);
  uchar4 *rgba = results.zeros<uchar4>(count);
  const dim3 blockDim(16, 16), gridDim((numCols - 1) / 16 + 1, (numRows - 1) / 16 + 1);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    addAlpha << <gridDim, blockDim >> > ((uchar3 *)bgr, rgba, numRows, numCols);
    toGrey << < dim3(gridDim.y, gridDim.x), blockDim >> >(rgba, grey, numRows, numCols);
    sepia<<<(count + 1023) / 1024, 1024>>>(reinterpret_cast<Pixel *>(bgr), count);
    motionBlur <<< gridDim, blockDim >>> (layers, blurred, numRows, numCols, channels);
    watch.stop();
  }
  watch.print();
  results.save(options);
}
