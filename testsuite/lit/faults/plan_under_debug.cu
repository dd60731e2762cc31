// Under -G the original rounds its product, so a plan's multiply-add would change the bits.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --plan %t.json -- -arch=sm_90
// RUN: %warpsmith nvcc --plan %t.json -arch=sm_90 -G -ptx %s -o %t.ptx
// RUN: not grep -E 'fma\.rn|fmaf_rn' %t.ptx
__global__ void k(const float *x, const float *y, float *out, float a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = a * x[i] + y[i];
}
void go(const float *x, const float *y, float *out, int n) { k<<<(n + 255) / 256, 256>>>(x, y, out, 3.f, n); }
