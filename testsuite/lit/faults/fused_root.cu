// The original rounds a root, stores it and then divides, so the joined kernel has no reciprocal root.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu -- -arch=sm_90 --use_fast_math
// RUN: grep -q '^class .*_chain' %t.cu
// RUN: nvcc -arch=sm_90 --use_fast_math -Werror all-warnings -ptx %t.cu -o %t.ptx && not grep 'rsqrt\.approx' %t.ptx
__global__ void length(const float *in, float *mid, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) mid[i] = sqrtf(in[i]);
}
__global__ void invert(const float *mid, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 1 / mid[i];
}
void run(const float *in, float *out) {
  const int n = 1 << 22;
  float *mid;
  cudaMalloc(&mid, n * sizeof(float));
  length<<<n / 256, 256>>>(in, mid, n);
  invert<<<n / 256, 256>>>(mid, out, n);
  cudaFree(mid);
}
