// Pinning does not start CUDA before the program forks and chooses its device.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --transfers -- -arch=sm_90
// RUN: sed -n '/^int main/,/fork()/p' %t.cu | not grep -E 'warpsmith::.*pin|cudaHost|cudaMallocHost'
#include <cstdlib>
#include <sys/wait.h>
#include <unistd.h>
__global__ void k(float *p, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) p[i] += 1; }
int main(int, char **argv) {
  const int n = 1 << 22;
  float *host = (float *)malloc(n * sizeof(float));
  for (int i = 0; i < n; ++i) host[i] = i;
  const bool child = fork() == 0;                       // one worker for each GPU
  setenv("CUDA_VISIBLE_DEVICES", child ? "1" : "0", 1);
  float *d;
  cudaMalloc(&d, n * sizeof(float));
  for (int t = 0; t < 100; ++t) {
    cudaMemcpy(d, host, n * sizeof(float), cudaMemcpyHostToDevice);
    k<<<n / 256, 256>>>(d, n);
    cudaMemcpy(host, d, n * sizeof(float), cudaMemcpyDeviceToHost);
  }
  free(host);
  if (!child) wait(nullptr);
}
