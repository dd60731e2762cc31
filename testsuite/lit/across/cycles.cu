// Why loops do not have their steps joined. One that does frees what it gets, and does without it if it must.
//
// RUN: cpu-nvcc %s -o %t.original && rm -rf %t.capture && env CPU_RUNNER_CAPTURE=%t.capture %t.original > %t.expected
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --capture %t.capture --only join-steps,graph --force join-steps,graph \
// RUN:   --plan %t.json -v -- -arch=sm_90 -fmad=false > %t.log 2>&1
// RUN: FileCheck %s --implicit-check-not="loops stay" < %t.log
// RUN: %warpsmith apply %t.json %s -o %t.again.cu -- -arch=sm_90 -fmad=false
// RUN: cmp %t.cu %t.again.cu
//
// RUN: cpu-nvcc %t.cu -o %t.joined
// RUN: rm -f %t.ran && env CPU_RUNNER_STRICT=1 CPU_RUNNER_LOG=%t.ran %t.joined 2> %t.replays | diff - %t.expected
// RUN: grep -c joins_steps %t.ran | grep -x 2
// RUN: grep -c flat_steps %t.ran | grep -x 2
// RUN: grep -q blurs_steps %t.ran
// RUN: grep -c masks_steps %t.ran | grep -x 2
// RUN: not grep -x 0 %t.replays
// RUN: rm -f %t.ran && env CPU_RUNNER_LOG=%t.ran %t.joined refuse 2> %t.replays | diff - %t.expected
// RUN: not grep joins_steps %t.ran
// RUN: grep -x 0 %t.replays
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --capture %t.capture --report %t.report.json -- -arch=sm_90 -fmad=false
// RUN: FileCheck %s --check-prefix=UNFORCED < %t.report.json
// UNFORCED: "only a GPU and --run can tell whether that pays"
#include <cstdio>
#include <cstdlib>
#include <utility>

#ifdef __NVCC__
size_t cpuRunnerAllocations(), cpuRunnerGraphsAlive(), cpuRunnerGraphReplays();
#endif

constexpr int kSide = 24, kCells = kSide * kSide;
__constant__ int shift[1] = {1};

#define STEP(name) __global__ void name(const int *in, int *out, int w, int t)
#define CELL                                                                                                           \
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, at = y * w + x;      \
  if (x >= w || y >= w) return

// CHECK-DAG: rewrites {{ *}}join-steps
STEP(joins) { CELL; out[at] = (in[y * w + (x + 1) % w] + in[at] + t) % 97; }
// No guard ties its grid to the periods.
__global__ void flat(const int *in, int *out, int w, int h) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x, x = at % w, y = at / w;
  out[at] = (in[(h + y - 1) % h * w + x] + in[(y + 1) % h * w + (w + x - 1) % w]) % 97;
}
// CHECK-DAG: cycles.cu:[[@LINE+1]]:{{.*}} this is not known to read a near neighbour in
STEP(turns) { CELL; out[at] = in[x * w + y] + 1; }
// CHECK-DAG: cycles.cu:[[@LINE+1]]:{{.*}} this is not known to read a near neighbour in
STEP(shifts) { CELL; out[at] = in[y * w + (x + shift[0]) % w] + 1; }
// CHECK-DAG: cycles.cu:[[@LINE+1]]:{{.*}} a point does not write a cell of its own in
STEP(scatters) { CELL; out[y * w + (x + 1) % w] = in[at] + 1; }
// CHECK-DAG: its points read no neighbours of what the loop writes
STEP(maps) { CELL; out[at] = in[at] + 1; }
// CHECK-DAG: cycles.cu:[[@LINE+1]]:{{.*}} an atomic cannot be made twice
STEP(counts) { CELL; atomicAdd(&out[at], in[at] % 3); }
// CHECK-DAG: cycles.cu:[[@LINE+1]]:{{.*}} what it loads here depends on values that the loop computes
STEP(looksUp) { CELL; const int table[4] = {3, 1, 0, 2}; out[at] = table[in[y * w + (x + 1) % w] & 3]; }
// CHECK-DAG: cycles.cu:[[@LINE+1]]:{{.*}} how long this loop runs depends on values that the steps compute
STEP(halves) { CELL; int v = in[y * w + (x + 1) % w] + 99; while (v > 50) v /= 2; out[at] = v; }
// Only the allocations show which cells exist, so its launches on fewer rows than those have are made one by one.
STEP(masks) { CELL; if ((x ^ y) & 1) out[at] = x > 0 ? in[at - 1] : 0; }
// CHECK-DAG: are used only under a test, and no allocation of its own shows that they exist
STEP(pooled) { CELL; if ((x ^ y) & 1) out[at] = x > 0 ? in[at - 1] : 1; }
// CHECK-DAG: cycles.cu:[[@LINE+1]]:{{.*}} ties threads to their block or warp
STEP(exchanges) { CELL; out[at] = __shfl_xor_sync(~0u, in[at], 1) + 1; }
// A line of threads may set the plane's edges, and a copy may stand for the swap.
STEP(blurs) { CELL; if (x > 0 && y > 0 && x < w - 1 && y < w - 1) out[at] = (in[at - 1] + in[at + 1] + in[at - w] + in[at + w]) % 97; }
__global__ void walls(int *out, int w) {
  const int i = threadIdx.x;
  if (i > 1 && i < w - 2) out[i] = out[w + i], out[(w - 1) * w + i] = 5;
  if (i < w) out[i * w] = out[i * w + 1], out[i * w + w - 1] = out[i * w + w - 2];
}
// CHECK-DAG: cycles.cu:[[@LINE+1]]:{{.*}} a launch over a line does more here than to set an edge of the grid
__global__ void diagonal(int *out, int w) { out[threadIdx.x * w + threadIdx.x] = 1; }
// CHECK-DAG: cycles.cu:[[@LINE+1]]:{{.*}} a launch over a line does more here than to set an edge of the grid
__global__ void trades(int *out, int w) { const int i = threadIdx.x, kept = out[i]; out[i] = out[w + i]; out[w + i] = kept; }
STEP(slopes) { CELL; out[at] = in[y * w + (x + 1) % w] + 2; }
STEP(tilts) { CELL; out[at] = in[y * w + (x + 1) % w] + 3; }
// CHECK-DAG: the loop's first launches do not repeat with the same grids and pointers
STEP(walks) { out[threadIdx.x] = in[threadIdx.x] + 1; }

static void show(const int *device) {
  int host[kCells];
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  unsigned digest = cudaGetLastError();
  for (const int value : host) digest = digest * 31 + value;
  printf("%x\n", digest);
}

#define LAUNCH(kernel) kernel<<<dim3(3, 3), dim3(8, 8)>>>(a, b, kSide, t)

int main(int argc, char **) {
  int host[kCells], *a, *b;
  for (int i = 0; i < kCells; ++i) host[i] = i * 37 % 101;
  cudaMalloc(&a, sizeof host), cudaMalloc(&b, sizeof host);
  cudaMemcpy(a, host, sizeof host, cudaMemcpyHostToDevice);
  cudaMemcpyToSymbol(shift, host + 11, sizeof(int));
  if (argc > 1) setenv("CPU_RUNNER_REFUSE", "1", 1);
  for (int t = 0; t < 9; t++) { LAUNCH(joins); std::swap(a, b); }
  show(a), show(b);
  for (const int blocks : {9, 6, 7}) {
    for (int t = 0; t < 9; t++) { flat<<<blocks, 64>>>(a, b, kSide, kSide); std::swap(a, b); }
    show(a), show(b);
  }
  for (int t = 0; t < 9; t++) { LAUNCH(turns); std::swap(a, b); }
  for (int t = 0; t < 9; t++) { LAUNCH(shifts); std::swap(a, b); }
  for (int t = 0; t < 9; t++) { LAUNCH(scatters); std::swap(a, b); }
  for (int t = 0; t < 9; t++) { LAUNCH(maps); std::swap(a, b); }
  for (int t = 0; t < 9; t++) { LAUNCH(counts); std::swap(a, b); }
  show(a), show(b);
  for (int t = 0; t < 9; t++) { LAUNCH(looksUp); std::swap(a, b); }
  for (int t = 0; t < 9; t++) { LAUNCH(halves); std::swap(a, b); }
  for (const int rows : {3, 1}) {
    for (int t = 0; t < 9; t++) { masks<<<dim3(3, rows), dim3(8, 8)>>>(a, b, kSide, t); std::swap(a, b); }
    show(a), show(b);
  }
  for (int t = 0; t < 9; t++) { pooled<<<dim3(3, 2), dim3(8, 8)>>>(a + kSide, b + kSide, kSide, t); std::swap(a, b); }
  for (int t = 0; t < 9; t++) { LAUNCH(exchanges); std::swap(a, b); }
  for (int t = 0; t < 9; t++) {
    LAUNCH(blurs);
    cudaMemcpy(a, b, sizeof host, cudaMemcpyDeviceToDevice);
    walls<<<1, 32>>>(a, kSide);
  }
  show(a), show(b);
  for (int t = 0; t < 9; t++) { LAUNCH(slopes); diagonal<<<1, kSide>>>(b, kSide); std::swap(a, b); }
  for (int t = 0; t < 9; t++) { LAUNCH(tilts); trades<<<1, kSide>>>(b, kSide); std::swap(a, b); }
  for (int t = 0; t < 9; t++) walks<<<1, kSide>>>(a + t * kSide, a + (t + 1) * kSide, kSide, t);
  show(a), show(b);
  cudaDeviceSynchronize();
  printf("%zu allocations, %zu graphs\n", cpuRunnerAllocations(), cpuRunnerGraphsAlive());
  fprintf(stderr, "%zu\n", cpuRunnerGraphReplays());
}
