// Layers of a network in half precision and bfloat16, with assertions on their arguments.
#include "buffers.h"
#include <cassert>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

typedef __nv_bfloat16 activation;

__global__ void embed(const float *table, activation *out, int dim2, int dim3) {
  assert(dim3 > 1 && "a row holds a pair");
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= dim2 * dim3) return;
  float sine, cosine;
  sincosf((i / dim3) * 0.01f, &sine, &cosine);
  out[i] = (activation)(table[i] * (i % dim3 % 2 ? sine : cosine));
}

__global__ void residual(const activation *a, const activation *b, activation *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = a[i] + b[n - 1 - i];
}

__global__ void leaky(const activation *in, half *out, half slope, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  half x = __float2half(__bfloat162float(in[i]));
  out[i] = x < half(0) ? x * slope : x;
}

__global__ void pool(const half *in, float *out, int width, int height) {
  const int threads = blockDim.x * blockDim.y;
  assert(threads <= 256 && (width > 0 || height == 0));
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  half most = in[y * width + x];
  for (int dy = -1; dy <= 1; dy++)
    for (int dx = -1; dx <= 1; dx++)
      most = __hmax(most, in[min(max(y + dy, 0), height - 1) * width + min(max(x + dx, 0), width - 1)]);
  out[y * width + x] = most;
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int width = options.integer("width", 4096), height = options.integer("height", 4096), n = width * height;
  float *table = upload(random.floats(n, -4, 4)), *pooled = results.zeros<float>(n);
  activation *embedded = upload(std::vector<activation>(n)), *summed = upload(std::vector<activation>(n));
  half *active = upload(std::vector<half>(n));
  const half slope = 0.1f;
  dim3 block(16, 16), grid((width + 15) / 16, (height + 15) / 16);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    embed<<<(n + 255) / 256, 256>>>(table, embedded, height, width);
    residual<<<(n + 255) / 256, 256>>>(embedded, embedded, summed, n);
    leaky<<<(n + 255) / 256, 256>>>(summed, active, slope, n);
    pool<<<grid, block>>>(active, pooled, width, height);
    watch.stop();
  }
  watch.print();
  results.save(options);
}
