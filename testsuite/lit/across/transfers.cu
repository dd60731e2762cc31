// Which host buffers are pinned and which loops overlap their copies, and why the others do not.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --only pin,streams --transfers -- -arch=sm_90 > %t.log 2>&1
// RUN: FileCheck %s --implicit-check-not=warning: < %t.log
// RUN: FileCheck %s --check-prefix=OUTPUT < %t.cu
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --only pin,streams --force pin -- -arch=sm_90 2>&1 | FileCheck %s --check-prefix=HINT
// RUN: cmp %s %t.cu
// HINT: hint {{ *}}--transfers would
#include <cstdlib>
#include <cstring>
#include <vector>

__global__ void bump(int *data, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i]++;
}

#define REPEAT for (int i = 0; i < 9; i++)
#define UPLOAD(from) cudaMemcpy(device, from, n, cudaMemcpyHostToDevice)
#define RELEASE_IT free(hidden)
void elsewhere(void *);

// CHECK-DAG: pinned {{ *}}cleared, shared, elements{{$}}
// OUTPUT: {{^}}static void drop(int *buffer) { free(warpsmith::unpin(buffer)); }
static void drop(int *buffer) { free(buffer); }
static void send(int *device, const int *given, int n) { UPLOAD(given); }

void pins(int *device, int n) {
  // OUTPUT: {{^}}  int *cleared = (int *)warpsmith::noted_calloc(n, 4), *shared;
  int *cleared = (int *)calloc(n, 4), *shared;
  // OUTPUT: {{^}}  shared = static_cast<int *>(warpsmith::noted_malloc(n));
  shared = static_cast<int *>(std::malloc(n));
  std::vector<int> elements(n);
  for (int &element : elements) element = 1;
  REPEAT send(device, cleared, n);
  REPEAT UPLOAD(i % 2 ? shared + i : elements.data());
  if (n > 3) drop(cleared);
  else drop(shared);
}

void copiesOnce(int *device, int n) {
  REPEAT {
    int *once = (int *)malloc(n);
    UPLOAD(once);
    free(once);
  }
}

void cannotPin(int *device, int n) {
  int *escaping = (int *)malloc(n), *grown = (int *)malloc(n), *hidden = (int *)malloc(n), *counted = new int[n++];
  std::vector<int> growing(n);
  REPEAT UPLOAD(i == 0 ? escaping : i == 1 ? grown : i == 2 ? hidden : i == 3 ? counted : growing.data());
  // CHECK-DAG: pinning 'escaping': the pointer goes where its release cannot be followed ({{.*}}:[[@LINE+1]]:
  elsewhere(escaping);
  // CHECK-DAG: pinning 'grown': the pointer goes where its release cannot be followed
  free(realloc(grown, 1));
  // CHECK-DAG: pinning 'hidden': a macro, a template or a header spells this
  RELEASE_IT;
  // CHECK-DAG: pinning 'counted': this is not a plain new[]
  // CHECK-DAG: pinning 'growing': the vector may move its elements here ({{.*}}:[[@LINE+1]]:
  growing.push_back(1);
}

void loops(int *host, int n, cudaStream_t stream) {
  int *device;
  cudaMalloc(&device, n);
  // CHECK-DAG: overlapped {{ *}}the loop at {{.*}}:[[@LINE+1]]:
  while (n-- > 100) {
    // OUTPUT: {{^}}    if (copies.copy(device, &host[n], 4, cudaMemcpyHostToDevice) != cudaSuccess) return;
    if (cudaMemcpy(device, &host[n], 4, cudaMemcpyHostToDevice) != cudaSuccess) return;
    bump<<<1, 1>>>(device, 1);
  }
  for (int i = 0; i < 9; i++) {
    bump<<<1, 1>>>(device, 1);
    cudaMemcpy(host, device, 4, cudaMemcpyDeviceToHost);
    // CHECK-DAG: this statement reads memory that the GPU may have written ({{.*}}:[[@LINE+1]]:
    if (*host > 5) break;
  }
  for (int done = 0; !done;) {
    bump<<<1, 1>>>(device, 1);
    // CHECK-DAG: 'done' may be what is copied
    cudaMemcpy(&done, device, 4, cudaMemcpyDeviceToHost);
  }
  for (int i = 0; i < 9; i++) {
    // CHECK-DAG: this statement calls memset ({{.*}}:[[@LINE+1]]:
    memset(host, i, 4);
    cudaMemcpy(device, host, 4, cudaMemcpyHostToDevice);
    bump<<<1, 1>>>(device, 1);
  }
  for (int i = 0; i < 9; i++) {
    cudaMemcpy(device, host + i, 4, cudaMemcpyHostToDevice);
    // CHECK-DAG: this launch has a stream of its own ({{.*}}:[[@LINE+1]]:
    bump<<<1, 1, 0, stream>>>(device, 1);
  }
  for (int i = 0; i < 9; i++) {
    cudaMemcpy(host + i, device, 4, cudaMemcpyDeviceToHost);
    // CHECK-DAG: this kernel may be given the host's memory ({{.*}}:[[@LINE+1]]:
    bump<<<1, 1>>>(host, 1);
  }
}
