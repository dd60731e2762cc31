// A kernel that is not the same for every architecture of the build stays as written.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --force coarsen -- \
// RUN:   -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 | FileCheck %s
// RUN: grep -q 'same[_]fast' %t.cu
// RUN: not grep -q 'different[_]fast' %t.cu
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --force coarsen -- -arch=sm_90
// RUN: grep -q 'different[_]fast' %t.cu
// CHECK: its code is different for sm_80
#if __CUDA_ARCH__ >= 900
#define GAIN 2
#else
#define GAIN 3
#endif

__global__ void different(float *data, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i] *= GAIN;
}

__global__ void same(float *data, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i] *= 2;
}

void first(float *data, int n) { different<<<(n + 255) / 256, 256>>>(data, n); }
void second(float *data, int n) { same<<<(n + 255) / 256, 256>>>(data, n); }
