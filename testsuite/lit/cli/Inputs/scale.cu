__global__ void scale(const float *__restrict__ in, float *__restrict__ out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 3 * in[i];
}

void run(const float *in, float *out, int n) { scale<<<(n + 255) / 256, 256>>>(in, out, n); }
