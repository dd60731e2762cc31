// Several targets may come from the environment or from an options file.
//
// RUN: env NVCC_APPEND_FLAGS="-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90" \
// RUN:   %warpsmith optimize %s -o %t.cu --no-gpu
// RUN: echo -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 > %t.options
// RUN: %warpsmith optimize %s -o %t.2.cu --no-gpu -- --options-file %t.options
__global__ void k(const int *in, int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
#if __CUDA_ARCH__ >= 800
  if (i < n) out[i] = in[i] + 8000;
#else
  if (i < n) out[i] = in[i] + 7000;
#endif
}
void go(const int *in, int *out, int n) { k<<<(n + 255) / 256, 256>>>(in, out, n); }
