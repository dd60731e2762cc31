// Photographic adjustments as they are often written: double literals, powers, and divisions by arguments.
#include "buffers.h"

__global__ void vignette(const float *in, float *out, int w, int h, float sigma) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  float dx = (float)x / w - 0.5, dy = (float)y / h - 0.5;
  float v = in[y * w + x] * exp(-(pow(dx, 2) + pow(dy, 2)) / (2.0 * sigma * sigma));
  if (v > 0.8f) v = 0.8f + (v - 0.8f) * 0.25f;
  out[y * w + x] = v;
}

__global__ void filmic(const float *in, float *out, int n, float stops, float gamma) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = powf(tanhf(in[i] * exp2f(stops)), 1 / gamma);
}

__global__ void posterize(const unsigned char *in, float *out, int n, int step) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = ((in[i] * 4 + i % 7) / step * step) / 1024.0f;
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int w = options.integer("width", 4096), h = options.integer("height", 3072), n = w * h;
  float *in = upload(random.floats(n, 0, 1));
  unsigned char *levels = upload(random.image(w, h, 1));
  float *shaded = results.zeros<float>(n), *graded = results.zeros<float>(n), *banded = results.zeros<float>(n);
  dim3 block(16, 16), grid((w + 15) / 16, (h + 15) / 16);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    vignette<<<grid, block>>>(in, shaded, w, h, options.real("sigma", 0.6f));
    filmic<<<(n + 255) / 256, 256>>>(in, graded, n, options.real("stops", 0.7f), options.real("gamma", 2.2f));
    posterize<<<(n + 255) / 256, 256>>>(levels, banded, n, options.integer("step", 37));
    watch.stop();
  }
  watch.print();
  results.save(options);
}
