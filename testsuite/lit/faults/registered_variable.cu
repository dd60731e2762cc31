// A plain variable that is registered with CUDA is read after a wait.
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

struct Totals { int first; };
static Totals totals; // Registered, so that kernels write straight into it.
__global__ void twice_first(const int *in, int *mid, int *first, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) { mid[i] = in[i] * 2 + 1; if (in[i] == 7) atomicAdd(first, 1); }
}
int main() {
  const int n = 1 << 18;
  int *in, *mid, *out, seven = 7, got = 0;
  cudaMalloc(&in, n * sizeof(int));
  cudaMalloc(&out, n * sizeof(int));
  cudaMalloc(&mid, n * sizeof(int));
  cudaMemset(in, 0, n * sizeof(int));
  cudaMemcpy(in + 5, &seven, sizeof seven, cudaMemcpyHostToDevice);
  cudaHostRegister(&totals, sizeof totals, cudaHostRegisterMapped);
  twice_first<<<n / 256, 256>>>(in, mid, &totals.first, n);
  cudaDeviceSynchronize();
  offset<<<n / 256, 256>>>(mid, out, totals.first, n);
  cudaMemcpy(&got, out, sizeof got, cudaMemcpyDeviceToHost);
  printf("out[0] = %d\n", got);
  cudaHostUnregister(&totals);
}
