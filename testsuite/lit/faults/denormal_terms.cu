// An atomicAdd on global memory drops a denormal term, and one on shared memory keeps it.
//
// RUN: cpu-nvcc %s -o %t.before && %t.before | FileCheck %s
// RUN: warpsmith optimize %s -o %t.cu --no-gpu --force unstage,coarsen,privatize -- -arch=sm_90 \
// RUN:   | FileCheck %s --check-prefix=APPLIED
// RUN: cpu-nvcc %t.cu -o %t.after && %t.after | FileCheck %s
// RUN: warpsmith optimize %s -o %t.cu --no-gpu --only unstage --force unstage -- -arch=sm_90
// RUN: cpu-nvcc %t.cu -o %t.after && %t.after | FileCheck %s
//
// APPLIED: privatize out
// APPLIED: unstage sums in total{{.*}}privatize out
// CHECK: 0x0p+0 0x1p-114
#include <cstdio>
#include <vector>
__global__ void direct(const float *in, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(out, in[i]);
}
__global__ void by_block(const float *in, float *out, int n) {
  __shared__ float total;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&total, in[i]);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(out, total);
}
int main() {
  const int n = 1 << 16;
  const std::vector<float> terms(n, 0x1p-130f);
  float *in, *out, sums[2];
  cudaMalloc(&in, n * sizeof(float));
  cudaMemcpy(in, terms.data(), n * sizeof(float), cudaMemcpyHostToDevice);
  cudaMalloc(&out, sizeof sums);
  cudaMemset(out, 0, sizeof sums);
  direct<<<n / 256, 256>>>(in, out, n);
  by_block<<<n / 256, 256>>>(in, out + 1, n);
  cudaMemcpy(sums, out, sizeof sums, cudaMemcpyDeviceToHost);
  printf("%a %a\n", sums[0], sums[1]);
}
