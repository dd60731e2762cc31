// Atomics that many threads aim at few addresses.

#define ATOMIC(name, T, ...)                                                                                           \
  __global__ void name(const uchar *in, T *out, int n) {                                                               \
    ELEMENT(i);                                                                                                        \
    __VA_ARGS__;                                                                                                       \
  }
ATOMIC(total_sum, int, atomicAdd(out, in[i]))
ATOMIC(total_floats, float, atomicAdd(&out[0], in[i]))
ATOMIC(total_long, unsigned long long, atomicAdd(out, in[i] * 1ULL << 30))
ATOMIC(total_count, unsigned, if (in[i] > 100) atomicAdd(out + 1, 1))
ATOMIC(total_balance, int, if (in[i] & 1) atomicAdd(out, 3); else atomicSub(out, in[i]))
ATOMIC(total_extremes, int, atomicMin(&out[0], in[i] - 300); atomicMax(&out[1], in[i] + 300))
ATOMIC(total_bits, unsigned, atomicXor(out, in[i] * i); atomicAnd(out + 1, in[i] | 0xf0))

ATOMIC(bins_usual, unsigned, atomicAdd(&out[in[i]], 1))
ATOMIC(bins_pointer, int, int bin = in[i] / 16; atomicAdd(out + bin, 1))
ATOMIC(bins_incremented, unsigned, atomicInc(&out[in[i]], 0xffffffff))
ATOMIC(bins_channels, int, for (int k = 0; k < 3; k++) atomicAdd(&out[k * 256 + in[3 * i + k]], 1))
ATOMIC(bins_weighted, float, atomicAdd(&out[in[i] >> 2], in[i + 1]))
ATOMIC(bins_latest, int, atomicMax(&out[in[i]], i))
__global__ void bins_grid_stride(const uchar *in, int *out, int n) {
  for (int i = GLOBAL_X; i < n; i += blockDim.x * gridDim.x) atomicAdd(&out[in[i]], 1);
}
__global__ void labels(const int *in, int *out, int n) {
  ELEMENT(i);
  atomicAdd(&out[in[i]], 1);
}

ATOMIC(public_ticket, int, out[1 + atomicAdd(out, 1)] = i)
ATOMIC(public_read, int, if (in[i] > out[0]) atomicMax(out, in[i]))
ATOMIC(public_exchange, int, atomicExch(out, in[i]))
ATOMIC(mixed_total, int, atomicAdd(out, 1); atomicMax(out, in[i]))
ATOMIC(mixed_bins, int, atomicAdd(&out[in[i]], 1); atomicMax(&out[in[i + 1]], i))

// Neighbouring threads may have one address.
ATOMIC(runs_of_lanes_by_key, int, atomicAdd(&out[in[i] / 100], in[i + 1]))
ATOMIC(runs_of_lanes_floats, float, float *cell = out + in[i / 7]; atomicAdd(cell, in[i]))
ATOMIC(runs_of_lanes_by_byte, double, atomicAdd(&out[in[i / 5]], in[i]))
ATOMIC(runs_of_lanes_by_row, unsigned long long, atomicAdd(&out[i / 45], in[i] * 1ULL << 30))
ATOMIC(runs_of_lanes_with_gaps, int, if (in[i] % 5) atomicMax(&out[i / 40], in[i] - 300))
ATOMIC(runs_of_lanes_both_ways, unsigned, if (in[i] > 40) atomicSub(&out[i >> 6], in[i]); else atomicAdd(&out[i >> 6], 1))
ATOMIC(runs_of_lanes_in_a_loop, unsigned, for (int k = 0; k < in[i] % 4; k++) atomicXor(&out[i / 20 * 4 + k], in[i + k]))
__global__ void runs_of_lanes_behind_a_barrier(const uchar *in, int *out, int n) {
  __shared__ int cells[256];
  int i = GLOBAL_X;
  cells[threadIdx.x] = i < n ? in[i] : 0;
  __syncthreads();
  if (i < n) atomicAdd(&out[in[i / 9]], cells[255 - threadIdx.x]);
}
ATOMIC(own_cell, int, atomicAdd(&out[2 * i + 1], in[i]))
ATOMIC(fenced_bins, int, atomicAdd(&out[in[i]], 1); __threadfence())
