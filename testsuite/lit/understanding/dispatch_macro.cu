// One launch in a macro's argument serves two instantiations, and the launcher says when it runs the original.
// RUN: warpsmith optimize %s -o %t.cu --no-gpu --force coarsen -- -arch=sm_90 -std=c++17 | grep '2 of 2 kernels rewritten'
// RUN: %cpu-nvcc %s -o %t.before && %cpu-nvcc %t.cu -o %t.after && %t.before > %t.expected
// RUN: %t.after 2> %t.said | diff %t.expected - && not test -s %t.said
// RUN: env WARPSMITH_EXPLAIN=1 %t.after 2>&1 > %t.seen | FileCheck %s --check-prefix=SHAPE --implicit-check-not=warpsmith:
// SHAPE: warpsmith: twice<double> ran as written on grid 5x1x1, block 256x2x1: its rewrite requires that the launch has the shape
// RUN: env WARPSMITH_EXPLAIN=1 WARPSMITH_ORIGINAL=1 %t.after 2>&1 > %t.seen | FileCheck %s --check-prefix=OFF
// OFF: twice<float> ran as written on grid 5x1x1, block 256x1x1: its rewrite requires that WARPSMITH_ORIGINAL is not set
// RUN: diff %t.expected %t.seen
#include <cstdio>
#include <vector>

#define CASE(number, type, ...) case number: { using scalar_t = type; return __VA_ARGS__(); }
#define DISPATCH(kind, ...) [&] { switch (kind) { CASE(0, float, __VA_ARGS__) CASE(1, double, __VA_ARGS__) } }()

template <typename T>
__global__ void twice(const T *in, T *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] + in[i];
}

int main() {
  const int n = 1200;
  void *in, *out;
  cudaMalloc(&in, n * 8), cudaMalloc(&out, n * 8);
  cudaMemset(in, 0x31, n * 8), cudaMemset(out, 0, n * 8);
  for (int turn = 0; turn < 4; ++turn) {
    const dim3 block(256, turn < 2 ? 1 : 2);
    DISPATCH(turn > 0, [&] { twice<scalar_t><<<5, block>>>((scalar_t *)in, (scalar_t *)out, n); });
    std::vector<unsigned> words(n * 2);
    cudaMemcpy(words.data(), out, n * 8, cudaMemcpyDeviceToHost);
    printf("%x %x %x\n", words[0], words[n - 1], words[2 * n - 1]);
  }
}
