// An asynchronous copy is done with pageable memory when it returns, and programs rely on that.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --only pin --transfers -- -arch=sm_90 2>&1 | FileCheck %s
// RUN: cmp %s %t.cu
#include <cstdlib>
#include <vector>

__global__ void clear(int *data) { data[threadIdx.x] = 0; }

void run(int *device, int n) {
  int *staged = (int *)malloc(n);
  std::vector<int> listed(n);
  for (int i = 0; i < 9; i++) cudaMemcpy(device, i % 2 ? staged : listed.data(), n, cudaMemcpyHostToDevice);
  // CHECK: pinning 'staged': this copy would no longer be done with the buffer when it returns
  // CHECK: pinning 'listed': this call may rely on the vector not being pinned
  cudaMemcpyAsync(device, staged, n, cudaMemcpyHostToDevice);
  staged[0] = 1;
}
