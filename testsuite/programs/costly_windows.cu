// Filters that work out the same value for an element in every window that holds it.
#include "buffers.h"

__device__ int clamped(int value, int size) { return value < 0 ? 0 : value >= size ? size - 1 : value; }

__global__ void geometricMean(const float *in, float *out, int width, int height, int radius) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float sum = 0;
  for (int j = -radius; j <= radius; j++)
    for (int i = -radius; i <= radius; i++)
      sum += logf(in[clamped(y + j, height) * width + clamped(x + i, width)] + 0.01f);
  out[y * width + x] = expf(sum / ((2 * radius + 1) * (2 * radius + 1)));
}

// The range of the luminance around each pixel.
__global__ void contrast(const uchar3 *in, float *out, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float darkest = 255, brightest = 0;
  for (int row = y - 3; row <= y + 3; row++) {
    for (int column = x - 3; column <= x + 3; column++) {
      if (row < 0 || row >= height || column < 0 || column >= width) continue;
      uchar3 p = in[row * width + column];
      float grey = 0.299f * p.x + 0.587f * p.y + 0.114f * p.z;
      darkest = fminf(darkest, grey);
      brightest = fmaxf(brightest, grey);
    }
  }
  out[y * width + x] = brightest - darkest;
}

// Block matching of a stereo pair, by sums of absolute differences.
__global__ void disparity(const uchar3 *left, const uchar3 *right, float *out, int width, int height, int shifts) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 2 || y < 2 || x >= width - 2 - shifts || y >= height - 2) return;
  int least = 1 << 30, best = 0;
  for (int shift = 0; shift < shifts; shift++) {
    int cost = 0;
    for (int j = -2; j <= 2; j++) {
      for (int i = -2; i <= 2; i++) {
        uchar3 a = left[(y + j) * width + x + i], b = right[(y + j) * width + x + i + shift];
        cost += abs(a.x - b.x) + abs(a.y - b.y) + abs(a.z - b.z);
      }
    }
    if (cost < least) {
      least = cost;
      best = shift;
    }
  }
  out[y * width + x] = best;
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int width = options.integer("width", 3072), height = options.integer("height", 2048), size = width * height;
  float *plane = upload(random.floats(size, 0, 1));
  uchar3 *left = (uchar3 *)upload(random.image(width, height, 3)), *right = (uchar3 *)upload(random.image(width, height, 3));
  float *mean = results.zeros<float>(size), *range = results.zeros<float>(size), *depth = results.zeros<float>(size);
  dim3 block(16, 16), grid((width + 15) / 16, (height + 15) / 16);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    geometricMean<<<grid, block>>>(plane, mean, width, height, options.integer("radius", 2));
    contrast<<<grid, block>>>(left, range, width, height);
    disparity<<<grid, block>>>(left, right, depth, width, height, options.integer("shifts", 40));
    watch.stop();
  }
  watch.print();
  results.save(options);
}
