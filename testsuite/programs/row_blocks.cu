// A block, a warp or a thread per row, as in neural network layers. The block's shape is part of the algorithm.
#include "buffers.h"

__global__ void addBias(float *x, const float *bias, int C) {
  float *row = x + blockIdx.x * C;
  for (int c = threadIdx.x; c < C; c += blockDim.x) row[c] += bias[c];
}

// Launched with one thread per column.
__global__ void gate(const float *x, float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = x[i] * tanhf(x[blockIdx.x * blockDim.x] + 0.01f * threadIdx.x);
}

__global__ void rmsNorm(const float *x, float *out, int C) {
  extern __shared__ float partial[];
  x += blockIdx.x * C;
  float squares = 0;
  for (int c = threadIdx.x; c < C; c += blockDim.x) squares += x[c] * x[c];
  partial[threadIdx.x] = squares;
  for (unsigned s = blockDim.x / 2; s > 0; s >>= 1) {
    __syncthreads();
    if (threadIdx.x < s) partial[threadIdx.x] += partial[threadIdx.x + s];
  }
  __syncthreads();
  float scale = rsqrtf(partial[0] / C + 1e-5f);
  for (int c = threadIdx.x; c < C; c += blockDim.x) out[blockIdx.x * C + c] = x[c] * scale;
}

__global__ void rowMax(const float *x, float *out, int N, int C) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize, lane = threadIdx.x % warpSize;
  if (row >= N) return;
  float best = -INFINITY;
  for (int c = lane; c < C; c += warpSize) best = fmaxf(best, x[row * C + c]);
  for (int offset = 16; offset > 0; offset /= 2) best = fmaxf(best, __shfl_down_sync(0xffffffff, best, offset));
  if (lane == 0) out[row] = best;
}

__global__ void centre(float *out, const float *inp, int N, int C) {
  int idx = blockIdx.x * blockDim.x + threadIdx.x;
  if (idx < N) {
    const float *x = inp + idx * C;
    float *y = out + idx * C;
    float m = 0.0f;
    for (int i = 0; i < C; i++) m += x[i];
    m = m / C;
    for (int i = 0; i < C; i++) y[i] = x[i] - m;
  }
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int N = options.integer("rows", 16384), C = options.integer("cols", 768);
  size_t count = (size_t)N * C;
  float *x = upload(random.floats(count, -1, 1)), *bias = upload(random.floats(C, -0.1f, 0.1f));
  float *gated = results.zeros<float>(count), *normal = results.zeros<float>(count);
  float *centred = results.zeros<float>(count), *largest = results.zeros<float>(N);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    addBias<<<N, 64>>>(x, bias, C);
    gate<<<N, C>>>(x, gated);
    rmsNorm<<<N, 64, 64 * sizeof(float)>>>(x, normal, C);
    rowMax<<<(N + 3) / 4, 128>>>(x, largest, N, C);
    centre<<<(N + 127) / 128, 128>>>(centred, x, N, C);
    watch.stop();
  }
  watch.print();
  results.save(options);
}
