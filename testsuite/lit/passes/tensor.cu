// Tensor cores: every architecture compiles the output, each instruction gives the original's results, and code for an
// older chip takes the original.
//
// DEFINE: %{optimize} = %warpsmith optimize %s --no-gpu --numerics fast --only tensor,vectorize --force tensor
// DEFINE: %{targets} = -gencode arch=compute_90,code=sm_90 -gencode arch=compute_80,code=sm_80 -gencode arch=compute_75,code=sm_75
// RUN: %{optimize} -o %t.cu -- %{targets} | FileCheck %s --check-prefix=APPLIED
// APPLIED-DAG: rewrites tensor f64
// APPLIED-DAG: rewrites tensor tf32
// RUN: grep -v '^//' %t.cu | FileCheck %s --check-prefix=GUARDED
// GUARDED: ptxVersion >= 80
// GUARDED: if (!warpsmith::has_tensor_cores(
//
// RUN: %{optimize} -o %t.plain.cu -- -arch=sm_90 -fmad=false
// RUN: cpu-nvcc %s -o %t.original && %t.original > %t.expected
// RUN: cpu-nvcc %t.plain.cu -o %t.sm90 && rm -f %t.log && env CPU_RUNNER_LOG=%t.log %t.sm90 | diff - %t.expected
// RUN: FileCheck %s --check-prefix=RAN < %t.log
// RUN: sed 's/^#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900/#elif 1 \/\/ sm_80/' %t.plain.cu > %t.sm80.cu
// RUN: grep -q '^#elif 1 // sm_80' %t.sm80.cu && cpu-nvcc %t.sm80.cu -o %t.sm80 && %t.sm80 | diff - %t.expected
// RAN-COUNT-2: multiply{{.*}}_fast
//
// RUN: %{optimize} -o %t.old.cu --report %t.json -- -arch=sm_75
// RUN: grep -q 'it takes a build with -arch=sm_80 or later' %t.json && not grep -q 'mma[.]sync' %t.old.cu
#include <cmath>
#include <cstdio>

constexpr int kSide = 48;

template <typename T>
__global__ void multiply(const T *a, const T *b, T *c, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= n || y >= n) return;
  T sum = 0;
  for (int k = 0; k < n; ++k) sum += a[y * n + k] * b[k * n + x];
  c[y * n + x] = sum;
}

// Whole numbers, whose sums no order changes. One needs more bits than TF32 has.
template <typename T>
void show() {
  static T a[kSide * kSide], b[kSide * kSide];
  for (int i = 0; i < kSide * kSide; ++i) a[i] = i % 23 - 9, b[i] = i % 17 - 5;
  a[1] = 4099, a[100] = INFINITY, b[777] = NAN;
  T *deviceA, *deviceB, *deviceC;
  cudaMalloc(&deviceA, sizeof a), cudaMalloc(&deviceB, sizeof a), cudaMalloc(&deviceC, sizeof a);
  cudaMemcpy(deviceA, a, sizeof a, cudaMemcpyHostToDevice);
  cudaMemcpy(deviceB, b, sizeof b, cudaMemcpyHostToDevice);
  multiply<<<dim3(3, 3), dim3(16, 16)>>>(deviceA, deviceB, deviceC, kSide);
  cudaMemcpy(a, deviceC, sizeof a, cudaMemcpyDeviceToHost);
  for (T sum : a) std::isnan(sum) ? std::puts("nan") : std::printf("%.1f\n", (double)sum);
}

int main() {
  show<float>();
  show<double>();
}
