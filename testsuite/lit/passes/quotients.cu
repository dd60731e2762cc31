// Quotients of doubles of every size, special ones and nearly exact ones among them, summed up as bits.
//
// RUN: %warpsmith optimize %s --no-gpu --force strength -o %t.cu -- -arch=sm_90 | FileCheck %s
// CHECK: strength shared reciprocal
// RUN: cpu-nvcc %s -o %t.original && %t.original 65536 > %t.expected
// RUN: cpu-nvcc %t.cu -o %t.shared && rm -f %t.log && env CPU_RUNNER_LOG=%t.log %t.shared 65536 | diff - %t.expected
// RUN: grep -c _fast %t.log | grep -x 2
#include <cstdio>
#include <cstdlib>
#include <vector>
__device__ double drawn(unsigned long long seed) {
  seed = (seed ^ seed >> 31) * 0x9e3779b97f4a7c15ull;
  seed = (seed ^ seed >> 29) * 0xbf58476d1ce4e5b9ull;
  unsigned long long bits = seed ^ seed >> 32, kind = seed >> 20 & 15;
  if (kind < 10) bits = (bits & 0x87ffffffffffffffull) + 0x3c00000000000000ull;
  if (kind % 4 == 1) bits |= 0x000ffffffffffff8ull;
  if (kind % 4 == 2) bits &= 0xfff0000000000007ull;
  if (kind == 14) bits &= 0x8000000000000001ull;
  if (kind == 15) bits = (bits & 0x8000000000000001ull) | 0x7ff0000000000000ull;
  return __longlong_as_double(bits);
}
__global__ void divide(unsigned long long *sums, unsigned long long first, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  double divisor = drawn(3 * (first + i)), a = drawn(3 * (first + i) + 1), b = drawn(3 * (first + i) + 2) * divisor;
  double x = a / divisor, y = b / divisor, z = a / 3.7;
  unsigned long long sum = sums[i] * 31;
  sum += x == x ? __double_as_longlong(x) : 1;
  sum += y == y ? 7ull * __double_as_longlong(y) : 2;
  sum += z == z ? 11ull * __double_as_longlong(z) : 3;
  sums[i] = sum;
}
int main(int argc, char **argv) {
  const int n = argc > 1 ? atoi(argv[1]) : 1 << 22, parts = argc > 1 ? 2 : 1024;
  unsigned long long *sums, total = 0;
  cudaMalloc(&sums, n * sizeof *sums);
  cudaMemset(sums, 0, n * sizeof *sums);
  for (unsigned long long part = 0; part < parts; part++) divide<<<n / 256, 256>>>(sums, part * n, n);
  std::vector<unsigned long long> h(n);
  cudaMemcpy(h.data(), sums, n * sizeof *sums, cudaMemcpyDeviceToHost);
  for (unsigned long long sum : h) total = total * 31 + sum;
  printf("%016llx\n", total);
}
