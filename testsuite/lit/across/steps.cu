// Which loops have their steps joined, why the others do not, and that a plan makes the same code again.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --only fuse-kernels --force fuse-kernels --plan %t.json -v \
// RUN:   -- -arch=sm_90 > %t.log 2>&1
// RUN: FileCheck %s --implicit-check-not=warning: < %t.log
// RUN: FileCheck %s --check-prefix=CODE < %t.cu
// RUN: %warpsmith apply %t.json %s -o %t.again.cu -- -arch=sm_90
// RUN: cmp %t.cu %t.again.cu
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --only fuse-kernels -v -- -arch=sm_90 2>&1 \
// RUN:   | FileCheck %s --check-prefix=UNFORCED --implicit-check-not="runs as"
// UNFORCED: only a measurement can tell whether joining its steps pays

#include <cstdio>
#include <utility>

__global__ void smooth(const float *in, float *out, int w, int h, float bias) {
  int x = blockIdx.x * blockDim.x + threadIdx.x + 1, y = blockIdx.y * blockDim.y + threadIdx.y + 1;
  if (x < w - 1 && y < h - 1) out[y * w + x] = in[y * w + x - 1] + in[(y + 1) * w + x] + bias;
}

#define OPEN(name) void name(float *a, float *b, int w, int h, dim3 grid, dim3 block, cudaStream_t other)
#define STEP(from, to) smooth<<<grid, block>>>(from, to, w, h, 1.0f)

// CHECK-DAG: runs as {{ *}}smooth_times_3{{$}}
// CODE:      {{^}}  smooth_times_3_chain time_steps;
// CODE-NEXT: for (int t = 0; t < 9; t++) {
// CODE-NEXT:   time_steps.add_smooth(grid, block, 0, 0, a, b, w, h, 1.0f);
// CODE:      time_steps.finish();
OPEN(swaps) {
  for (int t = 0; t < 9; t++) {
    smooth<<<grid, block>>>(a, b, w, h, 1.0f);
    cudaDeviceSynchronize();
    std::swap(a, b);
  }
}
// CHECK-DAG: runs as {{ *}}smooth_times_3_2{{$}}
OPEN(hasNoBraces) {
  for (int t = 0; t < 9; t++) smooth<<<grid, block>>>(t % 2 ? b : a, t % 2 ? a : b, w, h, 1.0f);
}

// CHECK-DAG: steps.cu:[[@LINE+1]]:{{.*}} this statement calls cudaMemcpy
OPEN(copies) { for (float x; w > 0; std::swap(a, b)) { STEP(a, b); cudaMemcpy(&x, b, 4, cudaMemcpyDeviceToHost); } }
// CHECK-DAG: steps.cu:[[@LINE+1]]:{{.*}} reads memory that the GPU may have written
OPEN(watches) { while (a[0] < 9) { STEP(a, b); cudaDeviceSynchronize(); std::swap(a, b); } }
// CODE: if (t == h) { time_steps_3.flush(); cudaDeviceSynchronize(); }
OPEN(mayWait) { for (int t = 0; t < 9; t++) { STEP(a, b); if (t == h) cudaDeviceSynchronize(); std::swap(a, b); } }
// CHECK-DAG: steps.cu:[[@LINE+1]]:{{.*}} this statement calls cudaStreamSynchronize
OPEN(waitsElsewhere) { for (int t = 0; t < 9; t++) { STEP(a, b); cudaStreamSynchronize(other); std::swap(a, b); } }
// CHECK-DAG: steps.cu:[[@LINE+1]]:{{.*}} bias changes from step to step
OPEN(drifts) { for (int t = 0; t < 9; t++) { smooth<<<grid, block>>>(a, b, w, h, t); std::swap(a, b); } }
// CHECK-DAG: steps.cu:[[@LINE+1]]:{{.*}} the loop does not swap what a step reads with what it writes
OPEN(walks) { for (int t = 0; t < 9; t++) { STEP(a + t, b); } }
// CHECK-DAG: steps.cu:[[@LINE+1]]:{{.*}} there is no place for a variable before the loop
OPEN(isABranch) { if (w > 0) for (int t = 0; t < 9; t++) { STEP(a, b); std::swap(a, b); } }
// CHECK-DAG: steps.cu:[[@LINE+2]]:{{.*}} a preprocessor directive stands in this loop
OPEN(hasOptions) {
  for (int t = 0; t < 9; t++) {
    STEP(a, b);
#ifdef TRACE
    cudaDeviceSynchronize();
#endif
    std::swap(a, b);
  }
}
