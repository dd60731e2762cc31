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
