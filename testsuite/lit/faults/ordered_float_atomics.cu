// Float atomics keep an order that the original fixes.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu -- -arch=sm_90
// RUN: %cpu-nvcc %s -o %t.before && %cpu-nvcc %t.cu -o %t.after
// RUN: %t.before > %t.1 && %t.after > %t.2 && diff %t.1 %t.2
// One thread makes all the atomic additions, so their order is fixed.
#include <cstdio>
__global__ void step(float *data, float *total, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  if (i == 0)
    for (int k = 0; k < 40; k++) atomicAdd(total, data[k] + 0.3f);
}
int main() {
  const int n = 1 << 18;
  float *data, *total, value = 100000;
  cudaMalloc(&data, n * sizeof(float));
  cudaMemset(data, 0, n * sizeof(float));
  cudaMalloc(&total, sizeof(float));
  cudaMemcpy(total, &value, sizeof value, cudaMemcpyHostToDevice);
  step<<<n / 256, 256>>>(data, total, n);
  cudaMemcpy(&value, total, sizeof value, cudaMemcpyDeviceToHost);
  printf("%.9g\n", value);
}
