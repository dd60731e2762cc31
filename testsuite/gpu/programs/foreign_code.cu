// Libraries, narrow floats and inline PTX, which the CPU runner does not have. It prints a digest of each result.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cstdio>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cuda/atomic>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <curand_kernel.h>
#include <vector>
namespace cg = cooperative_groups;

#define KERNEL(name, In, Out) __global__ void name(const In *in, Out *out, int n)
#define ELEMENT                                                                                                        \
  const int i = blockIdx.x * blockDim.x + threadIdx.x;                                                                 \
  if (i >= n) return

KERNEL(pairs, float2, __half2) { ELEMENT; __half2 v = __float22half2_rn(in[i]); out[i] = v * v + __lowhigh2highlow(v); }
KERNEL(lanes, __nv_bfloat162, __nv_bfloat162) { ELEMENT; __nv_bfloat162 v = in[i]; v.x = __hmax(v.x, v.y); out[i] = __hmul2(v, in[i]); }
KERNEL(eighths, float, float) { ELEMENT; out[i] = float(__nv_fp8_e4m3(in[i])) - float(__nv_fp8_e5m2(in[i])); }
KERNEL(quads, float4, __nv_fp8x4_e4m3) { ELEMENT; out[i] = __nv_fp8x4_e4m3(in[i]); }
KERNEL(purePtx, unsigned, unsigned) {
  ELEMENT;
  unsigned field, sum = i;
  asm("bfe.u32 %0, %1, %2, 8;" : "=r"(field) : "r"(in[i]), "n"(5));
  asm volatile("mad.lo.u32 %0, %1, %1, %0;" : "+r"(sum) : "r"(field));
  out[i] = __dp4a(sum, in[i], 1u);
}
KERNEL(carries, unsigned, unsigned) {
  ELEMENT;
  unsigned low, high, lane;
  asm volatile("add.cc.u32 %0, %1, %1;" : "=r"(low) : "r"(in[i] * 77u));
  asm volatile("addc.u32 %0, 0, 0;" : "=r"(high));
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  for (int k = 0; k < 4; ++k) low += __ldcg(in + (i ^ k)) % n;
  out[i] = low + high + lane;
}
KERNEL(tiles, unsigned, unsigned) {
  const cg::thread_block_tile<16> tile = cg::tiled_partition<16>(cg::this_thread_block());
  const int i = cg::this_grid().thread_rank();
  unsigned sum = 0;
  for (int k = 0; k < 4; ++k) sum += in[i ^ k] % n;
  out[i] = cg::reduce(tile, sum, cg::plus<unsigned>()) + tile.shfl(sum, 3) + tile.ballot(sum & 1) + tile.thread_rank();
}
KERNEL(primitives, unsigned, unsigned) {
  using Reduce = cub::BlockReduce<unsigned, 256>;
  using Scan = cub::BlockScan<unsigned, 256>;
  __shared__ union { Reduce::TempStorage reduce; Scan::TempStorage scan; } storage;
  __shared__ cub::WarpReduce<float>::TempStorage perWarp[8];
  const int i = blockIdx.x * 256 + threadIdx.x;
  const unsigned total = Reduce(storage.reduce).Sum(in[i] % n);
  __syncthreads();
  unsigned before;
  Scan(storage.scan).ExclusiveSum(in[i] % n, before);
  const float most = cub::WarpReduce<float>(perWarp[threadIdx.x / 32]).Sum(reinterpret_cast<const float *>(in)[i]);
  out[i] = before + (threadIdx.x == 0 ? total : 0) + (threadIdx.x % 32 == 0 ? __float_as_uint(most) : 0);
}
KERNEL(atomics, unsigned, unsigned) {
  ELEMENT;
  cuda::atomic_ref<unsigned, cuda::thread_scope_device>(out[in[i] % 64]).fetch_add(1, cuda::memory_order_relaxed);
  __nv_atomic_fetch_max(&out[64], in[i], __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE);
}
KERNEL(orderedAtomics, unsigned, unsigned) {
  ELEMENT;
  cuda::atomic_ref<unsigned, cuda::thread_scope_device>(out[in[i] % 64]) += in[i] % n;
  __nv_atomic_fetch_xor(&out[64], in[i], __NV_ATOMIC_ACQ_REL, __NV_THREAD_SCOPE_DEVICE);
}
KERNEL(draws, unsigned, unsigned) {
  ELEMENT;
  curandStatePhilox4_32_10_t state;
  curand_init(in[i], i, 0, &state);
  out[i] = curand(&state) ^ __float_as_uint(curand_uniform(&state));
}
KERNEL(warpSynchronous, unsigned, unsigned) {
  __shared__ unsigned cells[256];
  volatile unsigned *seen = cells;
  const int i = blockIdx.x * 256 + threadIdx.x;
  seen[threadIdx.x] = in[i] % n;
  __syncwarp();
  out[i] = seen[threadIdx.x ^ 1];
}
__global__ void fetches(cudaTextureObject_t texture, float *out, int n) {
  ELEMENT;
  const float4 texel = tex1Dfetch<float4>(texture, i / 4);
  out[i] = texel.x - texel.w;
}

int main() {
  const int n = 1 << 18;
  std::vector<float> values(4 * n);
  for (int i = 0; i < 4 * n; ++i) values[i] = (i * 7919LL % 20011 - 10000) / 1237.0f;
  void *in, *out;
  cudaMalloc(&in, 16 * n);
  cudaMalloc(&out, 4 * n);
  cudaMemcpy(in, values.data(), 16 * n, cudaMemcpyHostToDevice);
  const auto show = [&](const char *name) {
    std::vector<unsigned> words(n);
    const cudaError_t status = cudaMemcpy(words.data(), out, 4 * n, cudaMemcpyDeviceToHost);
    unsigned long long digest = status;
    for (const unsigned word : words) digest = digest * 1000003 + word;
    printf("%s %llx\n", name, digest);
    cudaMemset(out, 0, 4 * n);
  };
  cudaMemset(out, 0, 4 * n);
  pairs<<<n / 256, 256>>>((float2 *)in, (__half2 *)out, n), show("pairs");
  lanes<<<n / 256, 256>>>((__nv_bfloat162 *)in, (__nv_bfloat162 *)out, n), show("lanes");
  eighths<<<n / 256, 256>>>((float *)in, (float *)out, n), show("eighths");
  quads<<<n / 256, 256>>>((float4 *)in, (__nv_fp8x4_e4m3 *)out, n), show("quads");
  unsigned *from = (unsigned *)in, *to = (unsigned *)out;
  purePtx<<<n / 256, 256>>>(from, to, n), show("purePtx");
  carries<<<n / 256, 256>>>(from, to, n), show("carries");
  tiles<<<n / 256, 256>>>(from, to, n), show("tiles");
  primitives<<<n / 256, 256>>>(from, to, n), show("primitives");
  atomics<<<n / 256, 256>>>(from, to, n), show("atomics");
  orderedAtomics<<<n / 256, 256>>>(from, to, n), show("orderedAtomics");
  draws<<<n / 256, 256>>>(from, to, n), show("draws");
  warpSynchronous<<<n / 256, 256>>>(from, to, n), show("warpSynchronous");
  cudaResourceDesc resource = {cudaResourceTypeLinear};
  resource.res.linear = {in, cudaCreateChannelDesc<float4>(), 16 * n};
  const cudaTextureDesc sampling = {};
  cudaTextureObject_t texture;
  cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
  fetches<<<n / 256, 256>>>(texture, (float *)out, n), show("fetches");
}
