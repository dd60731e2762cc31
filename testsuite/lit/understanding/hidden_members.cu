// A launcher reads the members of an argument that it cannot name, whatever they are called.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --force coarsen -- -arch=sm_90 | FileCheck %s
// CHECK: 1 of 1 kernel rewritten
// RUN: cpu-nvcc %s -o %t.original && %t.original > %t.expected
// RUN: cpu-nvcc %t.cu -o %t.new && rm -f %t.log && env CPU_RUNNER_LOG=%t.log %t.new | diff - %t.expected
// RUN: grep -q shift_fast %t.log
#include <cstdio>

struct Sides {
  union {
    struct {
      int x, y;
    };
    int both[2];
  };
};

class Offset {
public:
  explicit Offset(int value) : default_(value) {}
  __device__ int get() const { return default_; }

private:
  int default_;
};

__global__ void shift(int *out, Sides sides, Offset offset) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < sides.x) out[i] = i * sides.both[1] + offset.get();
}

int main() {
  int host[1000], *out;
  cudaMalloc(&out, sizeof host);
  Sides sides;
  sides.x = 1000, sides.y = 3;
  shift<<<4, 256>>>(out, sides, Offset(7));
  cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
  printf("%d %d\n", host[0], host[999]);
}
