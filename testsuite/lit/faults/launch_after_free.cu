// An error path frees the buffers and returns, and no launch may follow it.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu -- -arch=sm_90
// RUN: %cpu-nvcc %s -o %t.before && %cpu-nvcc %t.cu -o %t.after
// RUN: %t.before > %t.1 && %t.after > %t.2 && diff %t.1 %t.2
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

static int run(int n) {
  int *in, *mid, *out;
  cudaMalloc(&in, n * sizeof(int));
  cudaMalloc(&mid, n * sizeof(int));
  cudaMalloc(&out, n * sizeof(int));
  cudaMemset(in, 1, n * sizeof(int));
  twice<<<n / 256, 256>>>(in, mid, n);
  if (cudaGetLastError() != cudaSuccess) {
    cudaFree(in); cudaFree(mid); cudaFree(out);
    return -1;
  }
  offset<<<n / 256, 256>>>(mid, out, 3, n);
  int got = 0;
  cudaMemcpy(&got, out, sizeof got, cudaMemcpyDeviceToHost);
  cudaFree(in); cudaFree(mid); cudaFree(out);
  return got;
}
int main() {
  if (cudaSetDevice(64) != cudaSuccess) puts("no such GPU, using the default"); // Leaves an error behind.
  printf("first try: %d\n", run(1 << 18));
  printf("second try: %d\n", run(1 << 18));
}
