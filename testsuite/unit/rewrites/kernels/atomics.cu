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

// Sums that a block gathers in shared memory before it adds them to global memory.
#define BY_HAND(name, cell_t, clearing, summing, ...)                                                                  \
  __global__ void name(const int *keys, const cell_t *in, cell_t *out, int n, int r) {                                 \
    __shared__ cell_t sums[512];                                                                                       \
    const int t = threadIdx.x, i = GLOBAL_X;                                                                           \
    clearing;                                                                                                          \
    __syncthreads();                                                                                                   \
    summing;                                                                                                           \
    __syncthreads();                                                                                                   \
    __VA_ARGS__;                                                                                                       \
  }
#define CLEAR_ALL for (int k = t; k < 512; k += blockDim.x) sums[k] = 0
#define COUNT_KEY if (i < n) atomicAdd(&sums[keys[i] & 63], 1)
BY_HAND(sent_cell_by_cell, unsigned, sums[t] = 0, COUNT_KEY, atomicAdd(&out[t], sums[t]))
BY_HAND(sent_in_part, int, if (t < 64) sums[t] = 0, COUNT_KEY, if (t >= 3 && t < 40 && sums[t] > 0) atomicAdd(out + t - 3, sums[t]))
BY_HAND(sent_in_a_loop, int, CLEAR_ALL,
        for (int k = i; k < n; k += gridDim.x * blockDim.x) atomicAdd(&sums[keys[k] & 511], in[k]),
        for (int k = t; k < 300; k += blockDim.x) {
          const int total = sums[k];
          if (total) atomicAdd(&out[k], total);
        })
BY_HAND(sent_by_the_last_thread, unsigned, if (t == 0) sums[0] = 0, if (i < n) atomicAdd(sums, in[i]),
        if (t == blockDim.x - 1) atomicAdd(out, sums[0]))
BY_HAND(sent_as_two_floats, float, CLEAR_ALL, if (i < n) (atomicAdd(&sums[0], in[i]), atomicAdd(&sums[1], 1.0f)),
        if (!t) (atomicAdd(&out[0], sums[0]), atomicAdd(&out[1], sums[1])))
BY_HAND(unsent_with_a_look, int, CLEAR_ALL, atomicAdd(&sums[0], sums[1] + 1), atomicAdd(&out[t], sums[t]))
BY_HAND(unsent_twice_over, int, CLEAR_ALL, COUNT_KEY, atomicAdd(&out[t], sums[t / 2]))
BY_HAND(unsent_above_a_limit, int, CLEAR_ALL, COUNT_KEY, if (sums[t] > 2) atomicAdd(&out[t], sums[t]))
BY_HAND(unsent_from_one, int, sums[t] = 1, COUNT_KEY, atomicAdd(&out[t], sums[t]))
BY_HAND(unsent_with_tickets, int, CLEAR_ALL, out[256 + i] = atomicAdd(&sums[0], 1), atomicAdd(&out[t], sums[t]))
BY_HAND(unsent_if_negative, int, CLEAR_ALL, atomicAdd(&sums[keys[i] & 63], in[i]),
        if (sums[t] > 0) atomicAdd(&out[t], sums[t]))
BY_HAND(unsent_for_each_block, float, CLEAR_ALL, atomicAdd(sums, in[i]), if (t == 0) atomicAdd(&out[blockIdx.x], sums[0]))

// Sums whose result may be a zero of either sign.
#define FLOAT_SUM(name, ...)                                                                                           \
  __global__ void name(const float *in, float *out, int n) {                                                           \
    ELEMENT(i);                                                                                                        \
    __VA_ARGS__;                                                                                                       \
  }
FLOAT_SUM(zeros_in_a_total, atomicAdd(out, in[i]))
FLOAT_SUM(zeros_in_some_bins, atomicAdd(&out[i % 7 * 2], in[i]))
FLOAT_SUM(zeros_in_runs, atomicAdd(&out[i / 8 % 7], in[i]))
FLOAT_SUM(zeros_in_doubles, atomicAdd((double *)out, in[i]))
FLOAT_SUM(zeros_by_swaps, int old = *(int *)out, was; do {
  was = old;
  old = atomicCAS((int *)out, was, __float_as_int(in[i] + __int_as_float(was)));
} while (old != was))
__global__ void zeros_through_a_tree(const float *in, float *out, int n) {
  __shared__ float sums[256];
  const int t = threadIdx.x, i = GLOBAL_X;
  sums[t] = i < n ? in[i] : 0;
  __syncthreads();
  for (int d = 128; d > 0; d /= 2) {
    if (t < d) sums[t] += sums[t + d];
    __syncthreads();
  }
  if (t == 0) atomicAdd(out, sums[0]);
}
#define ADD_TO_EVEN_CELLS if (i < n) atomicAdd(&sums[i % 7 * 2], in[i])
BY_HAND(zeros_from_one_cell, float, CLEAR_ALL, if (i < n) atomicAdd(sums, in[i]), if (!t) atomicAdd(out, sums[0]))
BY_HAND(zeros_from_each_cell, float, CLEAR_ALL, ADD_TO_EVEN_CELLS, if (t > 1 && t < 40) atomicAdd(&out[t], sums[t]))
BY_HAND(zeros_from_a_loop, float, CLEAR_ALL, ADD_TO_EVEN_CELLS,
        for (int k = t; k < 300; k += blockDim.x) atomicAdd(&out[k], sums[k]))
BY_HAND(zeros_held_back, float, CLEAR_ALL, ADD_TO_EVEN_CELLS, if (sums[t] != 0) atomicAdd(&out[t], sums[t]))
BY_HAND(zeros_after_a_stride, float, CLEAR_ALL,
        for (int k = i; k < n; k += gridDim.x * blockDim.x) atomicAdd(sums, in[k]), if (!t) atomicAdd(out, sums[0]))
__global__ void sums_for_each_row(const float *in, float *out, int n, int row) {
  __shared__ float sums[64];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (threadIdx.x < 64) sums[threadIdx.x] = 0;
  __syncthreads();
  if (i < n) atomicAdd(&sums[i % 7], in[i]);
  __syncthreads();
  if (threadIdx.x < 64 && sums[threadIdx.x] != 0) atomicAdd(&out[row * 64 + threadIdx.x], sums[threadIdx.x]);
}

// Loops whose atomics stay at one address.
#define REPEATED(name) __global__ void name(const int *in, int *out, int n, int r)
REPEATED(repeated_sum) {
  ELEMENT(i);
  for (int k = 0; k < r + 3; ++k) atomicAdd(&out[i / 2], in[i + k]);
}
REPEATED(repeated_by_key) {
  ELEMENT(i);
  const int key = in[i] & 1023;
  for (int k = in[i] & 3; k < 3; k++)
    if (in[i + k] & 4) atomicSub(out + key, k);
}
REPEATED(repeated_in_nested_loops) {
  ELEMENT(i);
  for (int j = 0; j < 3; ++j) {
    int *cell = out + 3 * i;
    for (int k = 0; k < r; ++k) {
      atomicMax(cell, in[i + k] + j);
      atomicMax(&cell[j], in[i + k] - j);
    }
  }
}
REPEATED(repeated_by_a_block) {
  int last = 0;
  for (int k = threadIdx.x; k < n; k += blockDim.x) {
    if (in[k] % 97 == 0) continue;
    atomicXor(&out[blockIdx.x], in[k] - last);
    last = in[k];
  }
}
REPEATED(repeated_never) {
  ELEMENT(i);
  for (int k = 0; k < r; ++k)
    if (i < 0) atomicAdd(&out[-1 - i], 1);
  for (int k = 0; k < r; ++k)
    if (i % 2) atomicAdd(&out[i - 1], in[i + k]);
}
REPEATED(moving_atomics) {
  ELEMENT(i);
  for (int k = 0; k < r; ++k) atomicAdd(&out[in[i + k] & 7], 1);
}
REPEATED(ticketed_trips) {
  ELEMENT(i);
  for (int k = 0; k < r; ++k) out[n + i] = atomicAdd(&out[i], 1);
}
REPEATED(mixed_trips) {
  ELEMENT(i);
  for (int k = 0; k < r; ++k) {
    atomicAdd(&out[i], in[i + k]);
    atomicMax(&out[i], 5);
  }
}
REPEATED(fenced_trips) {
  for (int k = 0; k < r; ++k) {
    atomicAdd(&out[blockIdx.x], 1);
    __syncthreads();
  }
}
__global__ void float_trips(const float *in, float *out, int n, int r) {
  ELEMENT(i);
  for (int k = 0; k < r; ++k) atomicAdd(&out[i], in[i + k]);
}
