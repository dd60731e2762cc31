#define GAIN 3

__device__ float weigh(float value) { return expf(-value) * GAIN; }

__global__ void soften(const float *in, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = weigh(in[i]) + powf(in[i], 2);
}

__global__ void invert(const unsigned char *in, unsigned char *out, int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < w && y < h) out[y * w + x] = 255 - in[y * w + min(x + 1, w - 1)];
}

void run(const float *in, float *out, const unsigned char *image, unsigned char *negative, int w, int h) {
  soften<<<(w * h + 255) / 256, 256>>>(in, out, w * h);
  invert<<<dim3((w + 15) / 16, (h + 15) / 16), dim3(16, 16)>>>(image, negative, w, h);
}
