// The sine and cosine of every float, and of doubles of every size, summed up as bits.
#include <cstdio>
#include <vector>
__global__ void waves(unsigned long long *sums, unsigned first, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float narrow = __uint_as_float(first + i);
  double wide = __longlong_as_double((first + i) * 0x100000001ull);
  unsigned long long sum = sums[i] * 31 + __float_as_uint(sinf(narrow)) + 7ull * __float_as_uint(cosf(narrow));
  if (wide == wide) sum += __double_as_longlong(sin(wide)) + 7ull * __double_as_longlong(cos(wide));
  sums[i] = sum;
}
int main() {
  const int n = 1 << 22;
  unsigned long long *sums, total = 0;
  cudaMalloc(&sums, n * sizeof *sums);
  cudaMemset(sums, 0, n * sizeof *sums);
  for (unsigned part = 0; part < 1024; part++) waves<<<n / 256, 256>>>(sums, part * n, n);
  std::vector<unsigned long long> h(n);
  cudaMemcpy(h.data(), sums, n * sizeof *sums, cudaMemcpyDeviceToHost);
  for (unsigned long long sum : h) total = total * 31 + sum;
  printf("%016llx\n", total);
}
