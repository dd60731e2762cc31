// The host compiler's flags define macros for the device code too.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu -- -arch=sm_90 -Xcompiler -mavx2
// RUN: %cpu-nvcc -D__AVX2__ %s -o %t.before && %cpu-nvcc -D__AVX2__ %t.cu -o %t.after
// RUN: %t.before > %t.1 && %t.after > %t.2 && diff %t.1 %t.2
// Rows are padded to the host's SIMD width, and the kernel shares that layout.
#include <cstdio>
#ifdef __AVX2__
#define LANES 8
#else
#define LANES 4
#endif
__global__ void first_lane(const int *rows, int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = rows[i * LANES];
}
static int host[LANES << 18];
int main() {
  const int n = 1 << 18;
  int *rows, *out, got = 0;
  for (int i = 0; i < n * LANES; i++) host[i] = i / LANES;
  cudaMalloc(&rows, sizeof host);
  cudaMalloc(&out, n * sizeof(int));
  cudaMemcpy(rows, host, sizeof host, cudaMemcpyHostToDevice);
  first_lane<<<n / 256, 256>>>(rows, out, n);
  cudaMemcpy(&got, out + 1000, sizeof got, cudaMemcpyDeviceToHost);
  printf("out[1000] = %d\n", got);
}
