// What may stand between two launches, and what may not. The output compiles wherever the launches stand.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --only fuse-kernels -v -- -arch=sm_90 > %t.log 2>&1
// RUN: FileCheck %s --implicit-check-not=warning: < %t.log
// RUN: FileCheck %s --check-prefix=OUTPUT < %t.cu
#include <cstdio>
#include <iostream>
#include <stdexcept>
#include <vector>

__global__ void twice(const float *in, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}

__global__ void shift(float *data, int n, float by = 1) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i] += by;
}

__global__ void talk() { printf("hello\n"); }

#define FIRST twice<<<(n + 255) / 256, 256>>>(a, b, n)
#define SECOND shift<<<(n + 255) / 256, 256>>>(b, n)
#define ARGUMENTS float *a, float *b, int n

inline void check(cudaError_t status, bool gives_up = true) {
  if (status == cudaSuccess) return;
  std::cerr << cudaGetErrorString(status) << std::endl;
  if (gives_up) exit(1);
}
int divideUp(int n, int by) { return (n + by - 1) / by; }
void elsewhere();
float peek(const float *data) { return data[0]; }

namespace app {
// CHECK-DAG: twice -> shift ({{.*}}:[[@LINE+2]])
cudaError_t checks(ARGUMENTS) {
  FIRST;
  check(cudaPeekAtLastError());
  cudaError_t status = cudaGetLastError();
  if (status) {
    elsewhere();
    return status;
  }
  if (cudaSuccess != cudaGetLastError()) throw std::runtime_error("failed");
  SECOND;
  return cudaSuccess;
}
} // namespace app

// CHECK-DAG: twice -> shift ({{.*}}:[[@LINE+2]])
void waits(ARGUMENTS, cudaStream_t stream) {
  twice<<<(n + 255) / 256, 256, 0, stream>>>(a, b, n);
  // OUTPUT: {{^}}  cudaStreamSynchronize(stream);
  cudaStreamSynchronize(stream);
  printf("halfway through %d\n", n);
  const dim3 block(128), grid(divideUp(n, block.x));
  float *same = b;
  shift<<<grid, block, 0, stream>>>(same, n, 2);
}

// OUTPUT: static void doubleAll_via(chain_t &chain_3, ARGUMENTS) {
// OUTPUT: doubleAll_via(chain_3, a, b, n);
static void doubleAll(ARGUMENTS) {
  const int blocks = divideUp(n, 256);
  twice<<<blocks, 256>>>(a, b, n);
  check(cudaDeviceSynchronize());
}
void shiftAll(float *b, int n) { SECOND; }
// CHECK-DAG: twice -> shift -> shift ({{.*}}:[[@LINE+2]])
void wraps(ARGUMENTS) {
  doubleAll(a, b, n);
  shiftAll(b, n);
  shiftAll(b, n);
}

void shiftSome(float *b, int n) {
  if (n == 0) return;
  SECOND;
}
void maySkip(ARGUMENTS) {
  FIRST;
  // CHECK-DAG: :[[@LINE+1]]:3: this statement launches another kernel
  shiftSome(b, n);
  SECOND;
}

void copies(ARGUMENTS, float *host) {
  FIRST;
  // CHECK-DAG: :[[@LINE+1]]:3: this statement calls cudaMemcpy
  cudaMemcpy(host, b, 4, cudaMemcpyDeviceToHost);
  SECOND;
}

void times(ARGUMENTS, cudaEvent_t event) {
  FIRST;
  // CHECK-DAG: :[[@LINE+1]]:3: this statement calls cudaEventRecord
  cudaEventRecord(event);
  SECOND;
}

void calls(ARGUMENTS) {
  FIRST;
  // CHECK-DAG: :[[@LINE+1]]:3: this statement calls elsewhere
  elsewhere();
  SECOND;
}

void readsAfterWaiting(ARGUMENTS) {
  FIRST;
  cudaDeviceSynchronize();
  // CHECK-DAG: :[[@LINE+1]]:{{[0-9]+}}: this statement reads memory that the GPU may have written
  shift<<<(n + 255) / 256, 256>>>(b, n, peek(b));
}

void printsText(ARGUMENTS, const char *text) {
  FIRST;
  cudaDeviceSynchronize();
  // CHECK-DAG: :[[@LINE+1]]:3: this statement reads memory that the GPU may have written
  printf("%s", text);
  SECOND;
}

void say(const char *text) { puts(text); }
// CHECK-DAG: twice -> shift ({{.*}}:[[@LINE+2]])
void printsLiteral(ARGUMENTS) {
  FIRST;
  do cudaDeviceSynchronize();
  while (0);
  say(n > 1 ? "several" : __func__);
  SECOND;
}

void polls(ARGUMENTS, volatile int *flag) {
  FIRST;
  // CHECK-DAG: :[[@LINE+1]]:{{[0-9]+}}: this statement reads memory that the GPU may have written
  while (*flag == 0) {}
  SECOND;
}

void readsOnNextTrip(ARGUMENTS) {
  FIRST;
  // CHECK-DAG: :[[@LINE+1]]:{{[0-9]+}}: this statement waits on only some paths or trips
  while (b[0] == 0) cudaDeviceSynchronize();
  SECOND;
}

struct View {
  float &first;
};
void readsThroughMember(ARGUMENTS, View view) {
  FIRST;
  cudaDeviceSynchronize();
  // CHECK-DAG: :[[@LINE+1]]:{{[0-9]+}}: this statement reads memory that the GPU may have written
  shift<<<(n + 255) / 256, 256>>>(b, n, view.first);
}

void readsThroughBinding(ARGUMENTS) {
  auto &[x, y] = *(float2 *)b;
  FIRST;
  cudaDeviceSynchronize();
  // CHECK-DAG: :[[@LINE+1]]:{{[0-9]+}}: this statement reads memory that the GPU may have written
  shift<<<(n + 255) / 256, 256>>>(b, n, x);
}

void writes(ARGUMENTS) {
  FIRST;
  // CHECK-DAG: :[[@LINE+1]]:3: this statement writes to memory
  a[0] = 1;
  SECOND;
}

void clearsUnknownBuffer(ARGUMENTS, float *other) {
  FIRST;
  // CHECK-DAG: :[[@LINE+1]]:3: this statement calls cudaMemset
  cudaMemset(other, 0, 4);
  SECOND;
}

void declaresObject(ARGUMENTS) {
  FIRST;
  // CHECK-DAG: :[[@LINE+1]]:3: 'list' has a destructor
  std::vector<int> list;
  SECOND;
}

struct Owner {
  float *data;
  ~Owner() { cudaFree(data); }
};
void passesTemporary(ARGUMENTS) {
  // CHECK-DAG: :[[@LINE+1]]:{{[0-9]+}}: this object is destroyed right after the launch
  twice<<<(n + 255) / 256, 256>>>(Owner{a}.data, b, n);
  SECOND;
}

void launchesSometimes(ARGUMENTS) {
  FIRST;
  // OUTPUT: {{^}}  if (n > 9) { chain_{{[0-9]+}}.flush(); SECOND
  if (n > 9) SECOND;
  SECOND;
}

void waitsForOther(ARGUMENTS, cudaStream_t other) {
  FIRST;
  // CHECK-DAG: :[[@LINE+1]]:3: this statement calls cudaStreamSynchronize
  cudaStreamSynchronize(other);
  SECOND;
}

void hidesCode(ARGUMENTS) {
  FIRST;
#ifdef DEBUG
  elsewhere();
#endif
  // CHECK-DAG: :[[@LINE+1]]:3: a preprocessor directive stands before this launch
  SECOND;
}

void jumps(ARGUMENTS) {
  if (n == 0) goto done;
  FIRST;
  // CHECK-DAG: :[[@LINE+1]]:3: a label or a case stands in the same block
  SECOND;
done:;
}

void counts(ARGUMENTS) {
  FIRST;
  // CHECK-DAG: :[[@LINE+1]]:3: the launch's arguments have side effects
  shift<<<n++, 256>>>(b, n, 1);
}

template <typename T>
void generic(ARGUMENTS) {
  // CHECK-DAG: :[[@LINE+1]]:3: the launch is in a template
  FIRST;
  SECOND;
}
template void generic<int>(ARGUMENTS);

void prints(ARGUMENTS) {
  FIRST;
  // CHECK-DAG: no chain across {{.*}}between.cu:21:
  talk<<<1, 1>>>();
}
