// A build that names no architecture is for nvcc's default, where the kernel adds 7000.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --arch sm_90 --plan %t.json
// RUN: %warpsmith nvcc --plan %t.json -ptx %s -o %t.ptx
// RUN: grep ', 7000;' %t.ptx && not grep ', 8000;' %t.ptx
__global__ void k(const int *in, int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
#if __CUDA_ARCH__ >= 800
  if (i < n) out[i] = in[i] + 8000;
#else
  if (i < n) out[i] = in[i] + 7000;
#endif
}
void go(const int *in, int *out, int n) { k<<<(n + 255) / 256, 256>>>(in, out, n); }
