#include <cstring>
#include <initializer_list>

int main() {
  const int count = 64 * 40;
  float *in, *out, *expected;
  for (float **buffer : {&in, &out, &expected}) cudaMallocManaged(buffer, count * sizeof(float));
  for (int i = 0; i < count; ++i) in[i] = i % 97;
  blur<<<dim3(4, 3), dim3(16, 16)>>>({in, 64, 40}, expected, 1, 0.5f);
  warpsmith_launch_blur(dim3(4, 3), dim3(16, 16), 0, 0, {in, 64, 40}, out, 1, 0.5f);
  cudaDeviceSynchronize();
  return memcmp(out, expected, count * sizeof(float)) != 0;
}
