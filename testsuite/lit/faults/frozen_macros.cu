// An output that is built with another macro value or type does not build.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu -- -arch=sm_90
// RUN: not nvcc -arch=sm_90 -DGAIN=5 -c %t.cu -o %t.o 2>&1 | grep "GAIN is not what this file was made for"
// RUN: not %cpu-nvcc -DREAL=double %t.cu -o %t.after 2>&1 | grep "optimize"
#include <cstdio>
#include <initializer_list>
#include <cuda_runtime.h>
#ifndef REAL
#define REAL float
#endif
#ifndef GAIN
#define GAIN 3
#endif
typedef REAL real;
__global__ void scale(const real *in, real *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] * GAIN;
}
static real host[1 << 18];
int main() {
  const int n = 1 << 18;
  real *in, *out;
  cudaMalloc(&in, sizeof host);
  cudaMalloc(&out, sizeof host);
  for (int i = 0; i < n; i++) host[i] = 1.5;
  cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice);
  cudaMemset(out, 0, sizeof host);
  for (int m : {1024, n}) {
    scale<<<m / 256, 256>>>(in, out, m);
    cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
    printf("n=%d: first %g, last %g\n", m, (double)host[0], (double)host[m - 1]);
  }
}
