// NV_IF_TARGET tells two targets apart, and the code for one does not hold the other's value.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu -- -gencode arch=compute_90,code=sm_90 -gencode arch=compute_100,code=sm_100
// RUN: nvcc -arch=sm_90 -ptx %t.cu -o %t.ptx && not grep 100100 %t.ptx
#include <cstdio>
#include <nv/target>
__global__ void tag(int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  NV_IF_TARGET(NV_PROVIDES_SM_100, (out[i] = 100100;), (out[i] = 90090;))
}
int main() {
  const int n = 1 << 20;
  int *out, got = 0;
  cudaMalloc(&out, n * sizeof(int));
  tag<<<n / 256, 256>>>(out, n);
  cudaMemcpy(&got, out + 1000, sizeof got, cudaMemcpyDeviceToHost);
  printf("%d\n", got);
}
