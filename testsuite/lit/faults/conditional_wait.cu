// A wait that the program does not come to is not made up for.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu -- -arch=sm_90
// RUN: cat %S/Inputs/count_waits.h %t.cu > %t.counted.cu && %cpu-nvcc %t.counted.cu -o %t.after
// RUN: %t.after > %t.log && not grep waited %t.log
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

__global__ void twice(const int *in, int *mid, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) mid[i] = in[i] * 2 + 1;
}
__global__ void offset(const int *mid, int *out, int by, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = mid[i] + by;
}

bool debug_sync = false;
int main() {
  const int n = 1 << 18;
  int *in, *mid, *out, got = 0;
  cudaMalloc(&in, n * sizeof(int));
  cudaMalloc(&mid, n * sizeof(int));
  cudaMalloc(&out, n * sizeof(int));
  cudaMemset(in, 1, n * sizeof(int));
  cudaStream_t s;
  cudaStreamCreate(&s);
  for (int r = 0; r < 3; r++) {
    twice<<<n / 256, 256, 0, s>>>(in, mid, n);
    if (debug_sync) cudaDeviceSynchronize();
    offset<<<n / 256, 256, 0, s>>>(mid, out, 3, n);
  }
  cudaMemcpy(&got, out, sizeof got, cudaMemcpyDeviceToHost);
  printf("out[0] = %d\n", got);
}
