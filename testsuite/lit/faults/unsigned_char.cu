// nvcc does not pass -funsigned-char on to the device, so the kernel loads signed bytes.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu -- -arch=sm_90 -Xcompiler -funsigned-char
// RUN: sed -n '/^#include\|^__global__/,$p' %t.cu | grep -v '^//' | not grep 'const unsigned char \*in'
__global__ void k(const char *in, int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i];
}
void go(const char *in, int *out, int n) { k<<<(n + 255) / 256, 256>>>(in, out, n); }
