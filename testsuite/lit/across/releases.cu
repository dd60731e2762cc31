// A loop's scratch memory is freed where the program next waits for the device, if it can be kept until then.
//
// RUN: cpu-nvcc %s -o %t.original && rm -rf %t.capture && env CPU_RUNNER_CAPTURE=%t.capture %t.original > %t.expected
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --capture %t.capture --only join-steps --force join-steps -- -arch=sm_90
// RUN: FileCheck %s < %t.cu
// RUN: cpu-nvcc %t.cu -o %t.joined
// RUN: rm -f %t.ran && env CPU_RUNNER_STRICT=1 CPU_RUNNER_LOG=%t.ran %t.joined | diff - %t.expected
// RUN: grep _steps %t.ran | sort -u | count 7
#include <cstdio>
#include <cstdlib>
#include <utility>

#ifdef __NVCC__
size_t cpuRunnerAllocations();
#endif

#define MUST(call) do { if ((call) != cudaSuccess) exit(1); } while (0)

__global__ void hop(const int *in, int *out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = (in[(i + 1) % n] + in[i]) % 97;
}

static void show(const int *device) {
  int host = 0;
  cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost);
  printf("%d\n", host);
}
static void count() { printf("%zu allocations\n", cpuRunnerAllocations()); }

// CHECK-LABEL: {{^}}static void waits(
// CHECK:       .leave();
// CHECK-NEXT:  show(a);
// CHECK-NEXT:  MUST(cudaDeviceSynchronize()); {{.*}}.has_waited();
static void waits(int *a, int *b) {
  for (int t = 0; t < 14; t++) { hop<<<2, 32>>>(a, b, 64); std::swap(a, b); }
  show(a);
  MUST(cudaDeviceSynchronize());
  count();
}

// CHECK-LABEL: {{^}}static void frees(
// CHECK:       cudaFree(spare); {{.*}}.has_waited();
static void frees(int *a, int *b, int *spare) {
  for (int t = 0; t < 14; t++) { hop<<<2, 32>>>(a, b, 64); std::swap(a, b); }
  cudaFree(spare);
  count();
}

// CHECK-LABEL: {{^}}static void leavesEarly(
// CHECK:       .has_waited();
static void leavesEarly(int *a, int *b) {
  for (int t = 0; t < 14; t++) { hop<<<2, 32>>>(a, b, 64); std::swap(a, b); }
  if (a) return;
  cudaDeviceSynchronize();
}

// CHECK-LABEL: {{^}}static void maySkip(
// CHECK:       .finish();
static void maySkip(int *a, int *b) {
  for (int t = 0; t < 14; t++) { hop<<<2, 32>>>(a, b, 64); std::swap(a, b); }
  if (!a) cudaDeviceSynchronize();
  cudaFree(0);
  count();
}

// CHECK-LABEL: {{^}}static void allocates(
// CHECK:       .finish();
static void allocates(int *a, int *b) {
  for (int t = 0; t < 14; t++) { hop<<<2, 32>>>(a, b, 64); std::swap(a, b); }
  cudaMalloc(&a, 64);
  count();
  cudaFree(a);
}

// CHECK-LABEL: {{^}}static void hasOptions(
// CHECK:       .finish();
static void hasOptions(int *a, int *b) {
#ifndef IDLE
  for (int t = 0; t < 14; t++) { hop<<<2, 32>>>(a, b, 64); std::swap(a, b); }
#endif
  cudaDeviceSynchronize();
}

// CHECK-LABEL: {{^}}int main(
// CHECK:       .leave();
int main() {
  int host[64], *a, *b, *spare;
  for (int i = 0; i < 64; ++i) host[i] = i * 37 % 101;
  cudaMalloc(&a, sizeof host), cudaMalloc(&b, sizeof host), cudaMalloc(&spare, 4);
  cudaMemcpy(a, host, sizeof host, cudaMemcpyHostToDevice);
  waits(a, b), frees(a, b, spare), leavesEarly(a, b), maySkip(a, b), allocates(a, b), hasOptions(a, b);
  count();
  for (int t = 0; t < 14; t++) { hop<<<2, 32>>>(a, b, 64); std::swap(a, b); }
  show(a);
}
