// Chains of arithmetic on halves and bfloat16 take two points at a time, and give the same bits for every input.
//
// DEFINE: %{optimize} = %warpsmith optimize %s --no-gpu --force coarsen,simd --skip fuse-kernels
// RUN: %{optimize} -o %t.cu -- -arch=sm_90 -fmad=false | FileCheck %s --check-prefix=SUMMARY
// SUMMARY: curve<__half>
// SUMMARY: rewrites {{.*}}simd
// SUMMARY: curve<__nv_bfloat16>
// SUMMARY: rewrites {{.*}}simd
// SUMMARY: clamped
// SUMMARY: rewrites {{.*}}simd
// SUMMARY: doubled
// SUMMARY-NOT: simd
// RUN: cpu-nvcc %s -o %t.original && %t.original > %t.expected
// RUN: cpu-nvcc %t.cu -o %t.packed && rm -f %t.log && env CPU_RUNNER_LOG=%t.log %t.packed | diff - %t.expected
// RUN: grep -c _fast %t.log | grep -x 4
//
// What nvcc fuses in the original is spelled out for the pairs.
// RUN: %{optimize} -o %t.fused.cu -- -gencode arch=compute_90,code=sm_90 -gencode arch=compute_80,code=sm_80
// RUN: grep -v '^//' %t.fused.cu | FileCheck %s --check-prefix=FUSED
// FUSED: __hfma2(
#include <cstdio>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

constexpr int kValues = 1 << 16;

template <typename T>
__global__ void curve(const T *in, T *out, T a, T b, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  T x = in[i];
  out[i] = ((x * a + b) * x - a) * x + b * x;
}

__global__ void clamped(const __half *in, __half *out, __half low, __half high, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  __half x = in[i];
  for (int step = 0; step < 3; ++step) x = __hmin(__hmax(x * x + low, low), high);
  out[i] = x;
}

__global__ void doubled(const __half *in, __half *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] + in[i];
}

int main() {
  static unsigned short bits[kValues];
  unsigned short *in, *out;
  cudaMalloc(&in, sizeof bits), cudaMalloc(&out, sizeof bits);
  for (int i = 0; i < kValues; ++i) bits[i] = i * 40503u;
  cudaMemcpy(in, bits, sizeof bits, cudaMemcpyHostToDevice);
  const auto show = [&] {
    cudaMemcpy(bits, out, sizeof bits, cudaMemcpyDeviceToHost);
    for (unsigned short value : bits) std::printf("%x\n", value);
  };
  curve<__half><<<kValues / 256, 256>>>((__half *)in, (__half *)out, 0.3f, -1.7f, kValues);
  show();
  curve<__nv_bfloat16><<<kValues / 256, 256>>>((__nv_bfloat16 *)in, (__nv_bfloat16 *)out, 0.3f, -1.7f, kValues);
  show();
  clamped<<<kValues / 256, 256>>>((__half *)in, (__half *)out, -0.8f, 9.0f, kValues);
  show();
  doubled<<<kValues / 256, 256>>>((__half *)in, (__half *)out, kValues);
  show();
}
