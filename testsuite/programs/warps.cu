// Images read at coordinates that are computed or looked up: a rotation, a flow field and a palette.
#include "buffers.h"

__device__ float pixel(const float *image, int x, int y, int w, int h) {
  return image[min(max(y, 0), h - 1) * w + min(max(x, 0), w - 1)];
}

__global__ void rotate(const float *in, float *out, int w, int h, float angle) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  float c = cosf(angle), s = sinf(angle);
  float u = c * (x - w / 2) - s * (y - h / 2) + w / 2, v = s * (x - w / 2) + c * (y - h / 2) + h / 2;
  int left = floorf(u), top = floorf(v);
  float a = u - left, b = v - top;
  float upper = pixel(in, left, top, w, h) * (1 - a) + pixel(in, left + 1, top, w, h) * a;
  float lower = pixel(in, left, top + 1, w, h) * (1 - a) + pixel(in, left + 1, top + 1, w, h) * a;
  out[y * w + x] = upper * (1 - b) + lower * b;
}

__global__ void advect(const float *in, const float *flow, float *out, int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  out[y * w + x] = pixel(in, x + (int)flow[2 * (y * w + x)], y + (int)flow[2 * (y * w + x) + 1], w, h);
}

__global__ void falseColour(const unsigned char *in, float *out, int n) {
  const float palette[16] = {0.00f, 0.02f, 0.07f, 0.11f, 0.19f, 0.23f, 0.31f, 0.40f,
                             0.52f, 0.57f, 0.66f, 0.71f, 0.83f, 0.88f, 0.97f, 1.00f};
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = palette[in[i] & 15] - palette[in[i] >> 4];
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int w = options.integer("width", 4096), h = options.integer("height", 3072), n = w * h;
  float *in = upload(random.floats(n, 0, 1)), *flow = upload(random.floats(2 * (size_t)n, -9, 9));
  unsigned char *levels = upload(random.image(w, h, 1));
  float *rotated = results.zeros<float>(n), *moved = results.zeros<float>(n), *coloured = results.zeros<float>(n);
  dim3 block(16, 16), grid((w + 15) / 16, (h + 15) / 16);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    rotate<<<grid, block>>>(in, rotated, w, h, options.real("angle", 1.2f));
    advect<<<grid, block>>>(in, flow, moved, w, h);
    falseColour<<<(n + 255) / 256, 256>>>(levels, coloured, n);
    watch.stop();
  }
  watch.print();
  results.save(options);
}
