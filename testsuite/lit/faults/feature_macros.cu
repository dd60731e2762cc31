// The macros of sm_90a do not reach the code for sm_80, where the kernel adds 7000.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu -- -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90a,code=sm_90a
// RUN: nvcc -arch=sm_80 -ptx %t.cu -o %t.ptx
// RUN: grep ', 7000;' %t.ptx && not grep ', 8000;' %t.ptx
__global__ void k(const int *in, int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  if (i < n) out[i] = in[i] + 8000;
#else
  if (i < n) out[i] = in[i] + 7000;
#endif
}
void go(const int *in, int *out, int n) { k<<<(n + 255) / 256, 256>>>(in, out, n); }
