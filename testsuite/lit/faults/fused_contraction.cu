// The original rounds the last product of __logf, stores it and then adds, so the joined kernel has no fma.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu -- -arch=sm_90
// RUN: grep -q '^class .*_chain' %t.cu
// RUN: nvcc -arch=sm_90 -ptx %t.cu -o %t.ptx && not grep 'fma\.rn' %t.ptx
// The first kernel ends in a library function whose last step is a product, and the second adds to it.
#include <cstdio>
#include <cstring>
#include <vector>
__global__ void level(const float *in, float *mid, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) mid[i] = __logf(in[i]);
}
__global__ void shift(const float *mid, float *out, float by, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = mid[i] + by;
}
int main() {
  const int n = 1 << 20;
  std::vector<float> h(n);
  for (int i = 0; i < n; i++) h[i] = 1 + i * 0.001f;
  float *in, *mid, *out;
  cudaMalloc(&in, n * 4); cudaMalloc(&mid, n * 4); cudaMalloc(&out, n * 4);
  cudaMemcpy(in, h.data(), n * 4, cudaMemcpyHostToDevice);
  level<<<n / 256, 256>>>(in, mid, n);
  shift<<<n / 256, 256>>>(mid, out, -3.3f, n);
  cudaMemcpy(h.data(), out, n * 4, cudaMemcpyDeviceToHost);
  unsigned sum = 0;
  for (int i = 0; i < n; i++) { unsigned u; memcpy(&u, &h[i], 4); sum = sum * 31 + u; }
  printf("%08x\n", sum);
}
