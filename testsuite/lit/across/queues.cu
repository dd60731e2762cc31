// Which loops have their launches queued, where the queue is emptied, and why the other loops have none.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --only graph --force graph --plan %t.json --report %t.report.json \
// RUN:   -- -arch=sm_90 2>&1 | FileCheck %s --implicit-check-not=warning: --implicit-check-not="the loop over"
// RUN: FileCheck %s --check-prefix=CODE < %t.cu
// RUN: FileCheck %s --check-prefix=WHY < %t.report.json
// RUN: %warpsmith apply %t.json %s -o %t.again.cu -- -arch=sm_90
// RUN: cmp %t.cu %t.again.cu
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --only graph -- -arch=sm_90
// RUN: cmp %s %t.cu

#include <cstdio>
#include <vector>

#define KERNEL(name) __global__ void name(float *data, int t) { data[threadIdx.x] += t; }
KERNEL(plain) KERNEL(helped) KERNEL(checked) KERNEL(inner) KERNEL(bare)
template <typename T> __global__ void typed(T *data) { data[threadIdx.x] *= 2; }
template <typename T> static void both(T *data, int t) { typed<<<1, 32>>>(data); helped<<<1, 32>>>(data, t); }
bool converged();

// CHECK: the loop over plain (
// CODE:      {{^}}  warpsmith::launch_queue queue(
// CODE-NEXT: queue.resume();
// CODE-NEXT: for (int t = 0; t < n; t++) launch_plain(1, 32, 0, 0, data, t);
// CODE-NEXT: queue.finish();
void counts(float *data, int n) {
  for (int t = 0; t < n; t++) plain<<<1, 32>>>(data, t);
}

// CHECK: the loop over helped, typed<float> (
// CODE:      {{^}}    both(data, t);
// CODE-NEXT: if (t % 100 == 0) {
// CODE-NEXT:   queue_2.pause();
// CODE-NEXT:   if (converged()) break;
void converges(float *data) {
  for (int t = 0;; t++) {
    both(data, t);
    if (t % 100 == 0) {
      if (converged()) break;
    }
  }
}

// CHECK: the loop over checked (
// CODE: {{^}}  do { queue_3.resume(); queue_3.will_wait();
// CODE: {{^}}    if (status != cudaSuccess) return 1;
int waits(float *data, int n) {
  do {
    checked<<<1, 32>>>(data, n);
    cudaError_t status = cudaDeviceSynchronize();
    if (status != cudaSuccess) return 1;
  } while (--n > 0);
  return 0;
}

// The outer loop's queue serves the inner one.
static void sweep(float *data) { for (int k = 0; k < 3; k++) inner<<<1, 32>>>(data, k); }
// CHECK: the loop over inner ({{.*}}queues.cu:[[@LINE+1]])
void nests(float *data, int n) { while (n-- > 0) sweep(data); }

// CHECK: the loop over bare (
// CODE: {{^}}void isABranch{{.*}} if (n > 9) { warpsmith::launch_queue queue_5({{.*}} queue_5.finish(); }
void isABranch(float *data, int n) { if (n > 9) while (n-- > 0) bare<<<1, 32>>>(data, n); }

// CHECK: the loop over scaled<{{.*}}>, scaled<{{.*}}> (
// CODE: {{^}}template <typename T> void scales{{.*}} warpsmith::launch_queue queue_6(
template <typename T> __global__ void scaled(T *data) { data[threadIdx.x] *= 3; }
template <typename T> void scales(T *data) { for (int t = 0; t < 9; t++) scaled<<<1, 32>>>(data); }
template void scales(int *);
template void scales(double *);

// CHECK: the loop over moved (
// CODE:      {{^}}    warpsmith::queue_fill(data, 0, 64);
// CODE:      {{^}}    warpsmith::queue_copy_on(data, data + 32, 64, cudaMemcpyDeviceToDevice);
// CODE-NEXT: #ifdef TRACE
KERNEL(moved)
void moves(float *data, int n) {
  while (n-- > 0) {
    cudaMemset(data, 0, 64);
    moved<<<1, 32>>>(data, n);
    cudaMemcpyAsync(data, data + 32, 64, cudaMemcpyDeviceToDevice);
#ifdef TRACE
    converged();
#endif
  }
}

KERNEL(copied) KERNEL(watched) KERNEL(tested) KERNEL(owned) KERNEL(optional) KERNEL(generic) KERNEL(hidden)
struct Wide { float values[64]; };
__global__ void wide(float *data, Wide given) { data[threadIdx.x] = given.values[3]; }
__global__ void prints(int t) { printf("%d\n", t); }
// WHY-DAG: "this statement calls cudaMemcpy"
void copies(float *data, float x) { while (x < 9) { copied<<<1, 32>>>(data, 1); cudaMemcpy(&x, data, 4, cudaMemcpyDefault); } }
// WHY-DAG: "this statement reads memory that the GPU may have written"
void watches(float *data, int n) { while (n > 0) { watched<<<1, 32>>>(data, 1); cudaDeviceSynchronize(); n -= data[0]; } }
// WHY-DAG: "the loop's own test could tell"
void tests(float *data) { while (!converged()) { tested<<<1, 32>>>(data, 1); } }
// WHY-DAG: "'kept' has a destructor"
void owns(float *data, int n) { while (n-- > 0) { std::vector<int> kept; owned<<<1, 32>>>(data, 1); } }
// WHY-DAG: "the kernel's arguments are too large to keep"
void isWide(float *data, int n, Wide given) { while (n-- > 0) wide<<<1, 32>>>(data, given); }
// WHY-DAG: "what `printf` does is not modelled"
void talks(int n) { while (n-- > 0) prints<<<1, 1>>>(n); }
// WHY-DAG: "the loop is in a macro or a header, or has no place for a variable before it"
#define REPEAT(launch) for (int t = 0; t < 9; t++) { launch; }
void repeats(float *data) { REPEAT((hidden<<<1, 32>>>(data, t))) }
// WHY-DAG: "the instantiations of its template differ in what could see the launches"
static void note(float *) {}
void note(int *);
template <typename T> void varies(float *data, T *more) { for (int t = 0; t < 9; t++) { generic<<<1, 32>>>(data, t); note(more); } }
template void varies(float *, float *);
template void varies(float *, int *);
// WHY-DAG: "a preprocessor directive cuts through a statement of this loop"
void hasOptions(float *data, int n) {
#ifdef TWICE
  for (n *= 2; n > 0; n--) {
#else
  for (; n > 0; n--) {
#endif
    optional<<<1, 32>>>(data, 1);
  }
}
