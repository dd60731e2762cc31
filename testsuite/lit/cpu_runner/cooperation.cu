// Barriers, warp operations and atomics give what the CUDA guide says, in either order.
// RUN: cpu-nvcc %s -o %t
// RUN: %t | FileCheck %s
// RUN: env CPU_RUNNER_ORDER=reverse %t | FileCheck %s
// CHECK: total 135 tickets 2 largest 44

struct Totals {
  float total;
  unsigned tickets;
  int largest;
};
__device__ Totals totals;
extern __shared__ __align__(16) float spare[];

// 45 of the 60 threads stay, so the second warp is both short and partly gone.
__global__ void cooperate() {
  __shared__ int mirror[45], first;
  int t = threadIdx.y * blockDim.x + threadIdx.x, lane = t % warpSize;
  if (t >= 45) return;
  mirror[t] = spare[t] = t;
  if (t == 0) first = blockIdx.x;
  assert(__syncthreads_count(t % 2) == 22);
  assert(mirror[44 - t] == 44 - t && spare[44 - t] == 44 - t && first == blockIdx.x);
  assert(__syncthreads_or(t == 3) && !__syncthreads_and(t != 3));

  unsigned alive = __ballot_sync(~0u, true);
  assert(alive == (t < 32 ? ~0u : 0x1fffu));
  assert(__any_sync(alive, t == 40) == (t >= 32) && __all_sync(alive, t != 40) == (t < 32));
  assert(__reduce_add_sync(alive, 1) == __popc(alive) && __reduce_min_sync(alive, -t) == (t < 32 ? -31 : -44));
  if (t < 32) {
    assert(__shfl_sync(alive, t, 2, 8) == t / 8 * 8 + 2);
    assert(__shfl_up_sync(alive, t + 0.5, 3) == (t < 3 ? t : t - 3) + 0.5);
    assert(__shfl_down_sync(alive, t, 4, 16) == (t % 16 < 12 ? t + 4 : t));
    unsigned half = lane < 16 ? 0xffffu : 0xffff0000u;
    assert(__shfl_xor_sync(half, t, 5) == (t ^ 5));
    if (t % 2) assert(__activemask() == 0xaaaaaaaau);
  }
  atomicAdd(&totals.total, 1);
  atomicInc(&totals.tickets, 6);
  atomicMax(&totals.largest, t);
}

int main() {
  cooperate<<<3, dim3(20, 3), 45 * sizeof(float)>>>();
  Totals result;
  cudaMemcpyFromSymbol(&result, totals, sizeof result);
  printf("total %g tickets %u largest %d\n", result.total, result.tickets, result.largest);
}
