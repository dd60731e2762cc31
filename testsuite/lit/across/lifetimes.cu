// An intermediate buffer loses its stores only if nothing else can see it, in this run of the launches or a later one.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --only fuse-kernels -- -arch=sm_90 2>&1 | FileCheck %s
#include <utility>

__global__ void twice(const float *in, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}

#define THROUGH(middle)                                \
  do {                                                 \
    twice<<<(n + 255) / 256, 256>>>(in, middle, n);    \
    twice<<<(n + 255) / 256, 256>>>(middle, out, n);   \
  } while (0)
#define ARGUMENTS const float *in, float *out, int n

void elsewhere(float *);
int nextSize();

// CHECK: runs as
// CHECK-NEXT: not kept {{ *}}plain
void allocatesFillsAndFrees(ARGUMENTS) {
  float *plain = NULL;
  if (n > 1000) n = 1000;
  cudaMalloc((void **)&plain, n * sizeof *plain);
  cudaMemset(plain, 0, n);
  for (int i = 0; i < 3; ++i) { THROUGH(plain); }
  if (plain) cudaFree(plain);
}

// CHECK: runs as
// CHECK-NEXT: not kept {{ *}}both.middle
static void helper(ARGUMENTS, float *given) { THROUGH(given); }
void goesThroughMemberAndHelper(ARGUMENTS) {
  struct {
    float *middle, *other;
  } both = {};
  cudaMalloc(&both.middle, n * 4);
  cudaMalloc(&both.other, n * 4);
  float *alias = both.middle;
  for (int i = 0; i < 3; ++i) helper(in, out, n, alias);
  elsewhere(both.other);
}

// CHECK: runs as
// CHECK-NEXT: not kept {{ *}}fresh
void allocatesOnEachTrip(ARGUMENTS) {
  while ((n = nextSize())) {
    float *fresh;
    cudaMalloc(&fresh, n * 4);
    THROUGH(fresh);
    cudaFree(fresh);
  }
}

// CHECK: runs as
// CHECK-NEXT: not kept {{ *}}wrapped
void once(ARGUMENTS) {
  dim3 grid((n + 255) / 256);
  twice<<<grid, 256>>>(in, out, n);
}
void goesThroughWrappers(ARGUMENTS) {
  float *wrapped;
  cudaMalloc(&wrapped, n * 4);
  for (int i = 0; i < 3; ++i) {
    once(in, wrapped, n);
    once(wrapped, out, n);
  }
}

// CHECK-NOT: not kept
// CHECK: still stored another launch is given 'again'
void callsWrapperAgain(ARGUMENTS) {
  float *again;
  cudaMalloc(&again, n * 4);
  once(in, again, n);
  once(again, out, n);
  if (n > 5) once(again, out, 5);
}

// CHECK-NOT: not kept
// CHECK: still stored this value may change, so a later run may read what this one left in 'reused'
void changesSize(ARGUMENTS) {
  float *reused;
  cudaMalloc(&reused, 1 << 20);
  while ((n = nextSize())) { THROUGH(reused); }
}

// CHECK-NOT: not kept
// CHECK: still stored cudaMemcpy may read 'copied' ({{.*}}:[[@LINE+6]]:
void readsThroughOtherPointer(ARGUMENTS, float *host) {
  float *copied;
  cudaMalloc(&copied, n * 4);
  THROUGH(copied);
  const float *shown = n % 2 ? &copied[3] : out;
  cudaMemcpy(host, shown, 4, cudaMemcpyDeviceToHost);
}

// CHECK-NOT: not kept
// CHECK: still stored 'handed' goes where it cannot be followed
void handsItOn(ARGUMENTS) {
  float *handed;
  cudaMalloc(&handed, n * 4);
  THROUGH(handed);
  elsewhere(handed);
}

// CHECK-NOT: not kept
// CHECK: still stored 'returned' goes where it cannot be followed
float *returnsIt(ARGUMENTS) {
  float *returned;
  cudaMalloc(&returned, n * 4);
  THROUGH(returned);
  return returned;
}

// CHECK-NOT: not kept
// CHECK: still stored another launch is given 'later'
void launchesAgain(ARGUMENTS) {
  float *later;
  cudaMalloc(&later, n * 4);
  THROUGH(later);
  if (n > 5) twice<<<1, 5>>>(later, out, 5);
}

// CHECK-NOT: not kept
// CHECK: still stored 'debugged' goes where it cannot be followed
void readsUnderOtherFlags(ARGUMENTS) {
  float *debugged;
  cudaMalloc(&debugged, n * 4);
  THROUGH(debugged);
#ifdef DEBUG
  elsewhere(debugged);
#endif
}

// None of these is known to be one allocation.
// CHECK-NOT: not kept
float *exported;
void usesGlobal(ARGUMENTS) {
  cudaMalloc(&exported, n * 4);
  THROUGH(exported);
}

void mayBeCalledFromAnywhere(ARGUMENTS, float *given) { THROUGH(given); }

void swaps(ARGUMENTS, float *other) {
  float *swapped;
  cudaMalloc(&swapped, n * 4);
  THROUGH(swapped);
  std::swap(swapped, other);
}

void captures(ARGUMENTS) {
  float *captured;
  cudaMalloc(&captured, n * 4);
  THROUGH(captured);
  [&] { elsewhere(captured); }();
}
// CHECK: 1 of 1 kernel rewritten
