// Rows that one thread walks, trees in shared memory, and arrays of sums.

// Each of these has n rows of w elements.
#define ROWS(name, T, ...)                                                                                             \
  __global__ void name(const T *in, T *out, int n, int w) {                                                            \
    ELEMENT(i);                                                                                                        \
    const T *row = in + i * w;                                                                                         \
    __VA_ARGS__;                                                                                                       \
  }
ROWS(free_sum, int, int sum = 7; for (int j = 0; j < w; j++) sum -= row[j]; out[i] = sum)
ROWS(free_count, int, int count = 0; for (int j = 1; j <= w - 1; ++j) if (row[j] > row[j - 1]) count++; out[i] = count)
ROWS(free_extremes, float, float low = 1e9f, high = -low;
     for (int j = 0; j < w; j++) low = fminf(low, row[j]), high = fmaxf(row[j], high); out[i] = high - low)
ROWS(free_ragged, unsigned, unsigned bits = 0; for (int j = row[0] % 8; j < row[1] % 64; j++) bits ^= row[j] << 3;
     out[i] = bits)
ROWS(serial_with_columns, float, float sum = 0; for (int j = 0; j < w; j++) {
  sum += row[j];
  atomicAdd((int *)out + n + j, 1);
} out[i] = sum)
ROWS(serial_sum, float, float sum = 0; for (int j = 0; j < w; j++) sum += row[j] / 7; out[i] = sum)
ROWS(serial_product, float, out[i] = 1; for (int j = 0; j < w; j++) out[i] += row[j] / 3 * in[j])
ROWS(free_last_least, int, int best = 3, at = -1; for (int j = 0; j < w; j++) {
  if (row[j] % 4 > best) continue;
  best = row[j] % 4, at = j;
} out[i] = at * 8 + best)
ROWS(free_first_by_choices, int, int best = -9, at = -1; for (size_t j = 2; j < w; j++) {
  const int term = row[j] % 4;
  const bool wins = j != i && best < term;
  best = wins ? term : best;
  at = wins ? j : at;
} out[i] = at)
ROWS(serial_counts_records, float, float best = 0; int records = 0;
     for (int j = 0; j < w; j++) if (row[j] > best) best = row[j], records++; out[i] = records)
ROWS(serial_beats_by_a_margin, float, float best = 0;
     for (int j = 0; j < w; j++) if (row[j] > best + 9) best = row[j]; out[i] = best)
ROWS(free_argmax, float, float best = row[0]; int at = 0; for (int j = 1; j < w; j++) {
  float v = row[j];
  if (v > best) best = v, at = j;
} out[i] = at)
ROWS(serial_decay, double, double level = 0; for (int j = 0; j < w; j++) level = level * 0.9 + row[j]; out[i] = level)
ROWS(normalized, float, float *y = out + i * w, sum = 0; for (int j = 0; j < w; j++) y[j] = expf(row[j] / 64);
     for (int j = 0; j < w; j++) sum += y[j]; for (int j = 0; j < w; j++) y[j] /= sum)
ROWS(running_sum, float, float sum = 0; for (int j = 0; j < w; j++) out[i * w + j] = sum += row[j])
ROWS(recurrence, float, for (int j = 1; j < w; j++) out[i * w + j] = out[i * w + j - 1] + row[j])
ROWS(down_columns, float, float sum = 0; for (int j = 0; j < w; j++) sum += in[j * n + i]; out[i] = sum)
ROWS(ticketed_row, int, int sum = 0; for (int j = 0; j < w; j++) sum += row[j]; out[1 + atomicAdd(out, 1)] = sum)

// Each of these folds 256 cells of s, and then does what follows the tree.
#define TREE(name, T, tree, ...)                                                                                       \
  __global__ void name(const T *in, T *out, int n) {                                                                   \
    __shared__ T s[256];                                                                                               \
    int t = threadIdx.x, i = GLOBAL_X;                                                                                 \
    s[t] = i < n ? in[i] / 3 : 0;                                                                                      \
    __syncthreads();                                                                                                   \
    tree __VA_ARGS__;                                                                                                  \
  }
#define DOUBLING(...) for (int d = 1; d < blockDim.x; d *= 2) { __VA_ARGS__; __syncthreads(); }
#define HALVING(...) for (unsigned d = blockDim.x / 2; d > 0; d >>= 1) { if (t < d) { __VA_ARGS__; } __syncthreads(); }
#define PER_BLOCK if (t == 0) out[blockIdx.x] = s[0]
TREE(tree_divergent, float, DOUBLING(if (t % (2 * d) == 0) s[t] += s[t + d]), PER_BLOCK)
TREE(tree_conflicting, float, DOUBLING(int at = 2 * d * t; if (at < 256) s[at] += s[at + d]), PER_BLOCK)
TREE(tree_halving, double, HALVING(s[t] = s[t + d] + s[t]), if (!t) out[blockIdx.x] = s[t])
TREE(tree_tested, float, HALVING(if (s[t + d] > s[t]) s[t] = s[t + d]), if (i < n) out[i] = in[i] - s[0])
TREE(tree_named, int, HALVING(int a = s[t], b = s[t + d]; s[t] = a < b ? a : b), PER_BLOCK)
TREE(tree_twice, float, HALVING(s[t] = fmaxf(s[t], s[t + d])), float high = s[0]; __syncthreads(); s[t] = in[i] / high;
     __syncthreads(); HALVING(s[t] += s[t + d]) PER_BLOCK)
TREE(summed_ints, int, HALVING(s[t] += s[t + d]), if (t == 0) atomicAdd(out, s[0]))
TREE(summed_maxima, unsigned, DOUBLING(if ((t & (2 * d - 1)) == 0) s[t] = max(s[t], s[t + d])),
     if (t < 1) atomicMax(&out[2], s[0]))
TREE(mismatched_atomic, int, HALVING(s[t] = max(s[t], s[t + d])), if (t == 0) atomicAdd(out, s[0]))
#define BUTTERFLY(header, mine, other, ...)                                                                            \
  for (header) {                                                                                                       \
    auto mine = s[t], other = s[t ^ d];                                                                                \
    __syncthreads();                                                                                                   \
    s[t] = __VA_ARGS__;                                                                                                \
    __syncthreads();                                                                                                   \
  }
TREE(tree_butterfly, float, BUTTERFLY(int d = 128; d > 0; d >>= 1, a, b, a + b), if (i < n) out[i] = s[t])
TREE(tree_butterfly_rising, int, BUTTERFLY(int d = 1; d < 256; d *= 2, a, b, max(b, a)), if (i < n) out[i] = s[255 - t])
TREE(no_tree_ordered_butterfly, float, BUTTERFLY(int d = 128; d > 0; d >>= 1, a, b, a - b), if (i < n) out[i] = s[t])
TREE(no_tree_halves_apart, float, BUTTERFLY(int d = 64; d > 0; d >>= 1, a, b, a + b), if (i < n) out[i] = s[t])
TREE(no_tree_reads_more, float, HALVING(s[t] += s[t + d]), if (t < 2) out[2 * blockIdx.x + t] = s[t] + s[t + 8])
TREE(no_tree_lopsided, float, HALVING(if (t != 3) s[t] += s[t + d]), PER_BLOCK)
TREE(no_tree_varying, float, HALVING(s[t] += s[t + d] * d), PER_BLOCK)
TREE(no_tree_racing, float, for (int d = 128; d > 0; d /= 2) if (t < d) s[t] += s[t + d];, PER_BLOCK)

// Each of these keeps sums over 9 neighbours, in 12 bins.
#define BINNED(name, T, declare, update, ...)                                                                          \
  __global__ void name(const uchar *in, T *out, int n) {                                                               \
    ELEMENT(i);                                                                                                        \
    declare;                                                                                                           \
    for (int k = 0; k < 9; k++) {                                                                                      \
      int v = in[i + k], bin = v * 12 / 256;                                                                           \
      update;                                                                                                          \
    }                                                                                                                  \
    __VA_ARGS__;                                                                                                       \
  }
BINNED(packed_mode, int, int count[12] = {0}, count[bin]++, int best = 0;
       for (int b = 1; b < 12; b++) if (count[b] >= count[best]) best = b; out[i] = best * 100 + count[best])
BINNED(packed_first_mode, int, short count[12] = {0}, count[bin]++, int best = in[i] / 22;
       for (int b = 0; b < 12; b++) if (count[best] < count[b]) best = b; out[i] = best)
BINNED(packed_byte_mode, int, int count[12] = {0}, count[bin] += 5, int best = 0;
       for (int b = 1; b < 11; b++) if (count[b] >= count[best]) best = b; out[i] = best * 100 + count[best])
BINNED(packed_first_byte_mode, int, int count[12] = {0}, if (v & 1) count[bin] += 7, int best = in[i] / 22;
       for (int b = 3; b < 12; b++) if (count[best] < count[b]) best = b; out[i] = best * 100 + count[best])
BINNED(packed_rarest, int, int count[12] = {0}, count[bin]++, int best = 0;
       for (int b = 1; b < 12; b++) if (count[b] < count[best]) best = b; out[i] = best * 100 + count[best])
BINNED(packed_cleared, int, uchar count[12]; for (int b = 0; b < 12; b++) count[b] = 0, if (v & 1) count[bin] += 2,
       int sum = 0; for (int b = 0; b < 12; b++) sum += count[b] * count[b]; out[i] = sum)
BINNED(packed_wide, int, int sum[12] = {}, sum[bin] += v, int most = 0; for (int b = 0; b < 12; b++) most = max(most, sum[b]);
       out[i] = most)
BINNED(deferred_floats, float, float sum[12] = {}, sum[bin] += v / 7.0f, int own = in[i] / 22; out[i] = sum[own])
BINNED(deferred_pair, int, int sum[12] = {}; int count[12] = {}, sum[bin] += v; count[bin]++,
       int own = in[i] * 12 / 256; out[i] = sum[own] / count[own])
BINNED(deferred_some, int, short sum[12] = {}, if (k != 4) sum[bin] += v - 100, int own = in[i] / 22; out[i] = sum[own])
BINNED(shared_latest, int, int last[12] = {}, last[bin] = k, out[i] = last[in[i] / 22] + last[3])
BINNED(shared_read_early, int, int count[12] = {}; int repeats = 0, repeats += count[bin]++, out[i] = repeats)
BINNED(packed_search_running, int, int count[12] = {}, count[bin]++, int most = 2; int at = -1;
       for (int b = 0; b < 12; b++) if (count[b] > most) { most = count[b]; at = b; } out[i] = at * 100 + most)
BINNED(packed_search_negated, int, int count[12] = {}, count[bin] += 3, int at = 5;
       for (int b = 1; b < 12; b++) at = count[at] >= count[b] ? at : b; out[i] = at)
BINNED(packed_search_named, int, unsigned count[12] = {}, count[bin] += v, unsigned most = 0; int at = 0;
       for (int b = 0; b < 12; b++) { unsigned c = count[b]; if (most <= c) at = b; most = max(most, c); }
       out[i] = at + most * 16)
BINNED(packed_no_search, int, int count[12] = {}, count[bin]++, int most = 0; int at = 0;
       for (int b = 0; b < 12; b++) if (count[b] > most) { most = count[b] + 1; at = b; } out[i] = at)
BINNED(shared_narrowed, int, int count[200] = {}, count[v % 200]++, int sum = 0;
       for (int b = 0; b < 200; b++) sum += count[b] * b; out[i] = sum)
BINNED(too_many_bins, int, int last[4096] = {}, last[v * 16] = k, out[i] = last[in[i] * 16])
