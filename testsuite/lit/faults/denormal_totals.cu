// Each block of the original has normal totals. The rewrite's border blocks get so few terms that theirs are denormal.
//
// RUN: cpu-nvcc %s -o %t.before && %t.before | FileCheck %s
// RUN: warpsmith optimize %s -o %t.cu --no-gpu --force unstage,coarsen,privatize -- -arch=sm_90 \
// RUN:   | FileCheck %s --check-prefix=APPLIED
// RUN: cpu-nvcc %t.cu -o %t.after && %t.after | FileCheck %s
//
// APPLIED: unstage sums in bins{{.*}}privatize out
// CHECK: 65536 terms
#include <cstdio>
#include <vector>
__global__ void by_block(const float *in, float *out, int n) {
  __shared__ float bins[64];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (t < 64) bins[t] = 0;
  __syncthreads();
  if (i < n) atomicAdd(&bins[i % 29 * 2], in[i]);
  __syncthreads();
  if (t < 64) atomicAdd(&out[t], bins[t]);
}
int main() {
  const int n = 1 << 16;
  const std::vector<float> terms(n, 0x1p-128f);
  float *in, *out, sums[64];
  cudaMalloc(&in, n * sizeof(float));
  cudaMemcpy(in, terms.data(), n * sizeof(float), cudaMemcpyHostToDevice);
  cudaMalloc(&out, sizeof sums);
  cudaMemset(out, 0, sizeof sums);
  by_block<<<n / 256, 256>>>(in, out, n);
  cudaMemcpy(sums, out, sizeof sums, cudaMemcpyDeviceToHost);
  double total = 0;
  for (float sum : sums) total += sum;
  printf("%.0f terms\n", total / terms[0]);
}
