// A launch through a pointer or a template parameter runs the variant of the kernel that it leads to.
// RUN: warpsmith optimize %s -o %t.cu --no-gpu --force coarsen --kernel negate --kernel twice -- -arch=sm_90
// RUN: nvcc -c %S/../faults/Inputs/named_launches.cpp -o %t.o
// RUN: nvcc -arch=sm_90 -cudart none --no-device-link -Xcompiler -Wall,-Werror %t.cu %t.o -o %t
// RUN: %t | FileCheck %s
// CHECK: negate_fast
// CHECK-NEXT: _Z5clearPii in 4096 blocks
// CHECK-NEXT: twice_fast

__global__ void negate(int *data, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i] = -data[i];
}

__global__ void twice(int *data, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i] *= 2;
}

__global__ void clear(int *data, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i] = 0;
}

template <void (*Kernel)(int *, int)>
void run(int *data, int n) {
  Kernel<<<(n + 255) / 256, 256>>>(data, n);
}

int main() {
  int *data = (int *)0x10000000, n = 1 << 20;
  void (*kernels[])(int *, int) = {negate, clear};
  for (auto kernel : kernels) kernel<<<(n + 255) / 256, 256>>>(data, n);
  run<twice>(data, n);
}
