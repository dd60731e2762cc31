// nvcc works out a function of constants with the host's library, whose bits are not the GPU's.
#include <cstdio>
#include <cstring>
#include <vector>
#define PI 3.14159265f
#define ELEMENT                                                                                                        \
  int i = blockIdx.x * blockDim.x + threadIdx.x;                                                                       \
  if (i >= n) return
// The GPU computes these, though the arguments are constants once the radius is fixed.
__global__ void by_radius(const float *in, float *out, int n, int radius) {
  ELEMENT;
  float sum = 0;
  for (int k = -radius; k <= radius; k++) sum += in[min(max(i + k, 0), n - 1)];
  out[i] = sum * sinf(radius);
}
__global__ void by_taps(const float *in, float *out, int n, int radius) {
  ELEMENT;
  float sum = 0;
  for (int k = -radius; k <= radius; k++) sum += in[min(max(i + k, 0), n - 1)] * __expf(-k * k / 4.5f);
  out[i] = sum;
}
// nvcc computes these.
__global__ void by_literals(const float *in, float *out, int n) {
  ELEMENT;
  const float angle = 25 * PI / 180;
  out[i] = in[i] * cosf(angle) + in[n - 1 - i] * sinf(angle) - logf(sqrtf(2 * PI) * 1.3f);
}
// Which of the two computes this one depends on whether nvcc unrolls the loop.
__global__ void by_octaves(const float *in, float *out, int n) {
  ELEMENT;
  float sum = 0;
  for (int k = 0; k < 5; k++) sum += in[min(i + k, n - 1)] * powf(0.6f, k);
  out[i] = sum;
}
int main() {
  const int n = 1 << 20;
  std::vector<float> h(4 * n);
  for (int i = 0; i < n; i++) h[i] = 1 + i * 0.001f;
  float *in, *out;
  cudaMalloc(&in, n * 4); cudaMalloc(&out, 4 * n * 4);
  cudaMemcpy(in, h.data(), n * 4, cudaMemcpyHostToDevice);
  by_radius<<<n / 256, 256>>>(in, out, n, 3);
  by_taps<<<n / 256, 256>>>(in, out + n, n, 3);
  by_literals<<<n / 256, 256>>>(in, out + 2 * n, n);
  by_octaves<<<n / 256, 256>>>(in, out + 3 * n, n);
  cudaMemcpy(h.data(), out, 4 * n * 4, cudaMemcpyDeviceToHost);
  unsigned sum = 0;
  for (float value : h) { unsigned u; memcpy(&u, &value, 4); sum = sum * 31 + u; }
  printf("%08x\n", sum);
}
