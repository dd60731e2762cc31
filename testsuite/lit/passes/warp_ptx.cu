// PTX that only passes values among a warp's lanes counts as a shuffle, so CUB's primitives let threads be merged.
// The program prints a digest of each result, for a run on a GPU.
//
// RUN: %warpsmith optimize %s --no-gpu --force merge-threads,merge-blocks --skip fuse-kernels -o %t.cu \
// RUN:   -- -arch=sm_90 | FileCheck %s
// CHECK: rowSums<float>
// CHECK: rewrites {{.*}}merge-threads
// CHECK: rowSums<double>
// CHECK: rewrites {{.*}}merge-threads
// CHECK: runningTotals
// CHECK: rewrites {{.*}}merge-threads
// CHECK: ranks
// CHECK: rewrites {{.*}}merge-blocks
// CHECK: asksForItsWarp
// CHECK-NOT: merge-
// CHECK: votesOnceSomeHaveLeft
// CHECK-NOT: merge-
#include <cstdio>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

constexpr int kRows = 1001, kWidth = 128;

template <typename T>
__global__ void rowSums(const unsigned *in, T *out, int width) {
  __shared__ typename cub::BlockReduce<T, kWidth>::TempStorage storage;
  T sum = 0;
  for (int x = threadIdx.x; x < width; x += blockDim.x) sum += T(in[blockIdx.x * width + x]);
  sum = cub::BlockReduce<T, kWidth>(storage).Sum(sum);
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

__global__ void runningTotals(const unsigned *in, unsigned *out) {
  using Scan = cub::BlockScan<unsigned, kWidth, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  const int i = blockIdx.x * kWidth + threadIdx.x;
  Scan(storage).ExclusiveSum(in[i], out[i]);
}

__global__ void ranks(const unsigned *in, unsigned *out) {
  const int i = blockIdx.x * 32 + threadIdx.x;
  unsigned below, odd, value = in[i];
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(below));
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }" : "=r"(odd) : "r"(value & 4));
  asm volatile("shfl.sync.bfly.b32 %0, %0, 1, 31, -1;" : "+r"(value));
  out[i] = __popc(odd & below) + value;
}

__global__ void asksForItsWarp(const unsigned *in, unsigned *out) {
  unsigned warp;
  asm volatile("mov.u32 %0, %%warpid;" : "=r"(warp));
  __syncthreads();
  out[blockIdx.x * kWidth + threadIdx.x] = in[blockIdx.x * kWidth + threadIdx.x] + warp / 1024;
}

__global__ void votesOnceSomeHaveLeft(const unsigned *in, unsigned *out) {
  __syncthreads();
  unsigned value = in[blockIdx.x * kWidth + threadIdx.x];
  if (threadIdx.x % 32 > 15) return;
  asm volatile("redux.sync.max.u32 %0, %0, 0xffff;" : "+r"(value));
  out[blockIdx.x * kWidth + threadIdx.x] = value;
}

int main() {
  static unsigned words[kRows * kWidth];
  unsigned *in, *out;
  cudaMalloc(&in, sizeof words), cudaMalloc(&out, sizeof words);
  for (int i = 0; i < kRows * kWidth; ++i) words[i] = i * 2654435761u;
  cudaMemcpy(in, words, sizeof words, cudaMemcpyHostToDevice);
  cudaMemset(out, 0, sizeof words);
  const auto show = [&] {
    unsigned long long digest = cudaMemcpy(words, out, sizeof words, cudaMemcpyDeviceToHost);
    for (const unsigned word : words) digest = digest * 1000003 + word;
    std::printf("%llx\n", digest);
  };
  rowSums<float><<<kRows / 3, kWidth>>>(in, (float *)out, 333);
  show();
  rowSums<double><<<kRows / 3, kWidth>>>(in, (double *)out, 333);
  show();
  runningTotals<<<kRows, kWidth>>>(in, out);
  show();
  ranks<<<kRows, 32>>>(in, out);
  show();
  asksForItsWarp<<<kRows, kWidth>>>(in, out);
  show();
  votesOnceSomeHaveLeft<<<kRows, kWidth>>>(in, out);
  show();
}
