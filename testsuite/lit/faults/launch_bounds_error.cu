// A block beyond the first kernel's __launch_bounds__ fails the check that follows its launch.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu -- -arch=sm_90
// RUN: %cpu-nvcc %s -o %t.before && %cpu-nvcc %t.cu -o %t.after
// RUN: %t.before > %t.1 && %t.after > %t.2 && diff %t.1 %t.2
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

__global__ void __launch_bounds__(256) twice(const int *in, int *mid, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) mid[i] = in[i] * 2 + 1;
}
__global__ void offset(const int *mid, int *out, int by, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = mid[i] + by;
}
int main(int argc, char **) {
  const int n = 1 << 18, threads = 512 * argc;
  int *in, *mid, *out;
  cudaMalloc(&in, n * sizeof(int));
  cudaMalloc(&mid, n * sizeof(int));
  cudaMalloc(&out, n * sizeof(int));
  twice<<<n / threads, threads>>>(in, mid, n);
  if (cudaGetLastError() != cudaSuccess) { puts("the block is too large"); return 0; }
  offset<<<n / 256, 256>>>(mid, out, 3, n);
  puts("both stages ran");
}
