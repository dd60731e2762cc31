// Every spelling of a launch, the names that it logs, and the geometry that CUDA refuses.
// RUN: cpu-nvcc %s -I %S/Inputs -o %t
// RUN: rm -f %t.log && env CPU_RUNNER_LOG=%t.log %t | FileCheck %s
// RUN: FileCheck %s --check-prefix=LOG --match-full-lines < %t.log
// clang-format off
#include "header_kernel.cuh"

template <typename T, int N> struct Box { T value; };

namespace outer {
template <typename T>
__global__ void deduced(const T *data, Box<T, 2> box, float scale = 2) { printf("deduced %g\n", *data * box.value * scale); }
}
template <int N, typename... Values>
__global__ void pack(Values... values) { printf("pack %d\n", (N + ... + values)); }
extern "C" __global__ void plain(void) { printf("plain '<<<' {\n"); }
static __global__ void unnamed(int, const float *, size_t, int rows[], int (*cells)[4]) { printf("unnamed %d\n", !rows && !cells); }
__global__ void __launch_bounds__(64, 2) bounded(int own) { if (++own != 1) printf("shared parameter\n"); }

void check() { printf("%s\n", cudaGetErrorString(cudaGetLastError())); }

int main() {
  // CHECK: header 7
  // LOG: _Z8inHeaderi
  launchInHeader();

  // CHECK-NEXT: deduced 30
  // CHECK-NEXT: deduced 15
  // LOG-NEXT: _ZN5outer7deducedIiEEvPKT_3BoxIS1_Li2EEf
  int three = 3;
  outer::deduced << <1, 2 >> 1 >> > (&three, Box<int, 2>{5});
  if (three == 0) return 1; else ::outer::deduced<int><<<dim3(1, 1),
                                                         1>>>(&three, {5}, 1);

  // CHECK-NEXT: pack 6
  pack<(4 > 3)><<<1, 1>>>(2, 3);

  // CHECK-NEXT: plain '<<<' {
  // CHECK-NEXT: plain '<<<' {
  // LOG: plain
  void (*table[])() = {plain};
  table[0]<<<1, 1>>>();
  (*table)<<<1, 1, 0, 0>>>();

  // CHECK-NEXT: unnamed 1
  unnamed<<<1, 1>>>(1, NULL, 2, 0, nullptr);

  // Arguments are evaluated once, after the configuration.
  // CHECK-NEXT: header 2
  // CHECK-NEXT: header 2
  // CHECK-NEXT: no error
  int count = 1;
  inHeader<<<1, ++count>>>(count++);
  bounded<<<2, 64>>>(0);
  check();

  // CHECK-NEXT: invalid argument
  // CHECK-NEXT: invalid argument
  // CHECK-COUNT-4: invalid configuration argument
  // CHECK-NEXT: no error
  // CHECK-NOT: plain
  bounded<<<1, 65>>>(0), check();
  plain<<<1, 1, 48 * 1024 + 1>>>(), check();
  plain<<<0, 1>>>(), check();
  plain<<<dim3(1, 65536), 1>>>(), check();
  plain<<<1, dim3(32, 33)>>>(), check();
  plain<<<1, dim3(1, 1, 65)>>>(), check();
  check();
}
