// Whole powers and saturations of floats, summed up as bits. Without an argument it takes every float.
//
// RUN: %warpsmith optimize %s --no-gpu --force strength -o %t.cu -- -arch=sm_90 | FileCheck %s
// CHECK: strength whole power + saturation
// RUN: cpu-nvcc %s -o %t.original && %t.original 65521 > %t.expected
// RUN: cpu-nvcc %t.cu -o %t.short && rm -f %t.log && env CPU_RUNNER_LOG=%t.log %t.short 65521 | diff - %t.expected
// RUN: grep -c _fast %t.log | grep -x 1
#include <cstdio>
#include <cstdlib>
#include <vector>
__device__ unsigned bits(float value) { return value == value ? __float_as_uint(value) : 1; }
__global__ void raise_all(unsigned long long *sums, unsigned first, unsigned step, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float x = __uint_as_float(first + i * step);
  unsigned long long sum = sums[i] * 31 + bits(powf(x, 2)) + 3ull * bits(powf(x, 3)) + 5ull * bits(powf(x, 20));
  sum += 7ull * bits(powf(x, 1023)) + 11 * (unsigned char)fminf(fmaxf(x, 0.0f), 255.0f);
  sums[i] = sum + 13 * (int)fmaxf(fminf(x, 255.0f), 0.0f);
}
int main(int argc, char **argv) {
  const unsigned step = argc > 1 ? atoi(argv[1]) : 1, n = argc > 1 ? 1 << 16 : 1 << 22, parts = argc > 1 ? 1 : 1024;
  unsigned long long *sums, total = 0;
  cudaMalloc(&sums, n * sizeof *sums);
  cudaMemset(sums, 0, n * sizeof *sums);
  for (unsigned part = 0; part < parts; part++) raise_all<<<n / 256, 256>>>(sums, part * n, step, n);
  std::vector<unsigned long long> h(n);
  cudaMemcpy(h.data(), sums, n * sizeof *sums, cudaMemcpyDeviceToHost);
  for (unsigned long long sum : h) total = total * 31 + sum;
  printf("%016llx\n", total);
}
