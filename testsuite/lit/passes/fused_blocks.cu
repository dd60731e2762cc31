// Kernels with barriers are fused: once their staging is forwarded away, or block by block.
//
// RUN: cpu-nvcc %s -o %t.original && rm -rf %t.capture && env CPU_RUNNER_CAPTURE=%t.capture %t.original > %t.expected
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --capture %t.capture --only fuse-kernels,unstage --force fuse-kernels \
// RUN:   -v -- -arch=sm_90 2>&1 | FileCheck %s --check-prefix=WHY
// WHY: other blocks of the launch before may touch this element of
// WHY: their grids or blocks differ
// WHY: a launch has dynamic shared memory
// WHY: the threads of a block may not all reach a barrier
// WHY: their grid is not a line
// WHY: shared memory has no room for both kernels
//
// RUN: cpu-nvcc %t.cu -o %t.new && rm -f %t.log && env CPU_RUNNER_LOG=%t.log %t.new | diff - %t.expected
// RUN: env CPU_RUNNER_ORDER=reverse %t.new | diff - %t.expected
// RUN: FileCheck %s --check-prefix=RAN < %t.log
// RAN: centre_mirror
// RAN-NEXT: centre_halve
// RAN-NEXT: centre_centre
// RAN-NEXT: smooth_halve
#include <cstdio>

constexpr int kRows = 6, kThreads = 64;

template <int cells>
__device__ int sumOfBlock(int value) {
  __shared__ int partial[cells];
  partial[threadIdx.x] = value;
  for (int gap = kThreads / 2; gap > 0; gap /= 2) {
    __syncthreads();
    if (threadIdx.x < gap) partial[threadIdx.x] += partial[threadIdx.x + gap];
  }
  __syncthreads();
  return partial[0];
}

template <int cells = kThreads>
__global__ void centre(const int *in, int *out, int n) {
  const int row = blockIdx.x, sum = sumOfBlock<cells>(in[row * n + threadIdx.x]);
  if (blockIdx.y > 0) return;
  for (int i = threadIdx.x; i < n; i += blockDim.x) out[row * n + i] = in[row * n + i] - sum / kThreads;
}

// A capture has one launch of each instantiation.
template <int use = 0>
__global__ void mirror(const int *in, int *out, int n) {
  in += (size_t)blockIdx.x * n;
  const int sum = sumOfBlock<kThreads>(in[n - 1 - threadIdx.x]);
  if (threadIdx.x < n) out[blockIdx.x * n + threadIdx.x] = in[threadIdx.x] + sum;
}

__global__ void halve(int *values, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] /= 2;
}

__global__ void smooth(const int *in, int *out, int n) {
  __shared__ int tile[kThreads + 1];
  const int i = blockIdx.x * kThreads + threadIdx.x;
  tile[threadIdx.x] = in[i];
  if (threadIdx.x == 0) tile[kThreads] = in[i + kThreads];
  __syncthreads();
  if (i < n) out[i] = tile[threadIdx.x] + tile[threadIdx.x + 1];
}

__global__ void peek(const int *in, int *out, int n) {
  out[blockIdx.x * n + threadIdx.x] = sumOfBlock<kThreads>(in[blockIdx.x * n + threadIdx.x + 1]);
}

__global__ void leave(const int *in, int *out, int n) {
  __shared__ int count;
  if (threadIdx.x >= 32) return;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  atomicAdd(&count, in[threadIdx.x]);
  __syncthreads();
  out[blockIdx.x * n + threadIdx.x] = count;
}

int *a, *b, *c;

void show() {
  int host[(kRows + 1) * kThreads];
  for (const int *device : {b, c}) {
    cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
    for (const int value : host) std::printf("%d\n", value);
  }
}

int main() {
  int host[(kRows + 1) * kThreads];
  for (int i = 0; i < (kRows + 1) * kThreads; ++i) host[i] = i * i % 101;
  for (int **device : {&a, &b, &c}) {
    cudaMalloc(device, sizeof host);
    cudaMemcpy(*device, host, sizeof host, cudaMemcpyHostToDevice);
  }
  int *const x = a, *const y = b, *const z = c;
  const int n = kThreads;

  centre<<<kRows, kThreads>>>(x, y, n);
  mirror<<<kRows, kThreads>>>(y, z, n);
  show();
  centre<<<kRows, kThreads>>>(z, y, n);
  halve<<<kRows, kThreads>>>(y, kRows * n);
  show();
  centre<<<kRows, kThreads>>>(x, y, n);
  centre<67><<<kRows, kThreads>>>(y, z, n);
  show();
  smooth<<<kRows, kThreads>>>(x, y, kRows * n);
  halve<<<kRows, kThreads>>>(y, kRows * n);
  show();

  centre<<<kRows, kThreads>>>(x, y, n);
  peek<<<kRows, kThreads>>>(y, z, n);
  show();
  centre<<<kRows, kThreads>>>(z, y, n);
  mirror<1><<<kRows - 1, kThreads>>>(y, z, n);
  show();
  centre<<<kRows, kThreads>>>(x, y, n);
  mirror<2><<<kRows, kThreads, 16>>>(y, z, n);
  show();
  leave<<<kRows, kThreads>>>(x, y, n);
  mirror<<<kRows, kThreads>>>(y, z, n);
  show();
  centre<65><<<dim3(kRows, 2), kThreads>>>(x, y, n);
  centre<66><<<dim3(kRows, 2), kThreads>>>(y, z, n);
  show();
  centre<8000><<<kRows, kThreads>>>(x, y, n);
  centre<8001><<<kRows, kThreads>>>(y, z, n);
  show();
}
