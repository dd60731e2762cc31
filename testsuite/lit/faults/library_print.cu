// A library's operator<< copies from the device between two launches.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu -- -arch=sm_90 -isystem %S/Inputs
// RUN: %cpu-nvcc -I %S/Inputs %s -o %t.before && %cpu-nvcc -I %S/Inputs %t.cu -o %t.after
// RUN: %t.before > %t.1 && %t.after > %t.2 && diff %t.1 %t.2
#include <iostream>
#include <device_view.h>

__global__ void twice(const int *in, int *mid, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) mid[i] = in[i] * 2 + 1;
}
__global__ void offset(const int *mid, int *out, int by, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = mid[i] + by;
}
int main() {
  const int n = 1 << 18;
  int *in, *mid, *out;
  cudaMalloc(&in, n * sizeof(int));
  cudaMalloc(&mid, n * sizeof(int));
  cudaMalloc(&out, n * sizeof(int));
  cudaMemset(in, 1, n * sizeof(int));
  cudaMemset(mid, 0, n * sizeof(int));
  const device_view view{mid};
  twice<<<n / 256, 256>>>(in, mid, n);
  std::cout << "after twice: " << view << "\n";
  offset<<<n / 256, 256>>>(mid, out, 3, n);
  cudaDeviceSynchronize();
}
