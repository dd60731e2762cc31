// The bits of `powf` here depend on what nvcc unrolls, so the user's kernels run, in other blocks.
//
// RUN: %warpsmith optimize %s --no-gpu -o %t.cu -- -arch=sm_90 | FileCheck %s --check-prefix=UNMEASURED
// UNMEASURED-COUNT-3: left alone {{ *}}its float bits cannot be kept
// RUN: rm -f %t.json && %warpsmith optimize %s --no-gpu --force block-size --plan %t.json -o %t.cu -- -arch=sm_90 | FileCheck %s
// CHECK-COUNT-2: block-size 64 for the kernel as it is
// CHECK: left alone {{ *}}its float bits cannot be kept
// RUN: not grep "add_[f]ast" %t.cu
// RUN: cpu-nvcc %s -o %t.original && cpu-nvcc %t.cu -o %t.regrouped
// RUN: %t.original 1000 256 > %t.expected && env WARPSMITH_EXPLAIN=1 %t.regrouped 1000 256 2>&1 | diff - %t.expected
// RUN: %t.original 1000 100 > %t.expected && env WARPSMITH_EXPLAIN=1 %t.regrouped 1000 100 2> %t.why | diff - %t.expected
// RUN: grep "hold exactly the launch's threads" %t.why
// RUN: %warpsmith nvcc --plan %t.json -arch=sm_90 -c %s -o %t.o 2>&1 | not grep stale
// RUN: grep -a "hold exactly the launch's threads" %t.o
#include <cstdio>
#include <cstdlib>
#include <vector>
struct Series {
  float *values;
  int count;
};
__device__ float decay() {
  float sum = 0;
  for (int k = 0; k < 5; ++k) sum += powf(0.6f, k);
  return sum;
}
template <int Offset>
__global__ void add(Series series, int, float scale = 2) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < 2 * series.count; i += blockDim.x * gridDim.x)
    series.values[i] += decay() * scale + i + Offset;
}
__global__ void number(float *values, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] += decay() * blockIdx.x;
}
int main(int, char **argv) {
  const int n = atoi(argv[1]), threads = atoi(argv[2]), blocks = (n + threads - 1) / threads;
  std::vector<float> host(2 * n);
  Series series{nullptr, n};
  cudaMalloc(&series.values, 2 * n * sizeof(float));
  cudaMemset(series.values, 0, 2 * n * sizeof(float));
  add<1><<<blocks, threads>>>(series, 0);
  add<7><<<blocks, threads>>>(series, 0, 3);
  number<<<blocks, threads>>>(series.values, n);
  cudaMemcpy(host.data(), series.values, 2 * n * sizeof(float), cudaMemcpyDeviceToHost);
  for (float value : host) printf("%a\n", value);
}
