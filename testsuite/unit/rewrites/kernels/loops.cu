// Accumulators and reductions.

// Each accumulate_ kernel sums n products into out.
#define PRODUCT(name) __global__ void name(const float *a, const float *b, float *out, int w, int h, int n)
#define TERM a[y * n + k] * b[k * w + x]
PRODUCT(accumulate_usual) {
  PIXEL(x, y);
  for (int k = 0; k < n; k++) out[y * w + x] += TERM;
}
PRODUCT(accumulate_cleared) {
  PIXEL(x, y);
  out[y * w + x] = 0;
  for (int k = 0; k < n; k++) out[x + w * y] = out[y * w + x] + TERM;
}
PRODUCT(accumulate_scaled) {
  PIXEL(x, y);
  out[y * w + x] *= 3;
  int k;
  for (k = 0; k < n; k++) out[y * w + x] += TERM;
  out[y * w + x] /= n;
}
PRODUCT(accumulate_pointer) {
  PIXEL(x, y);
  float *p = out + y * w + x;
  for (int k = 0; k < n; k++) *p += TERM;
}
PRODUCT(accumulate_reference) {
  PIXEL(x, y);
  float &sum = out[y * w + x];
  for (int k = 0; k < n; k++) sum += TERM;
}
PRODUCT(accumulate_inner_index) {
  PIXEL(x, y);
  for (int k = 0; k < n; k++) {
    int at = y * w + x;
    out[at] += TERM;
  }
}
PRODUCT(accumulate_unsigned) {
  unsigned x = GLOBAL_X, y = GLOBAL_Y;
  if (x < w && y < h)
    for (unsigned k = 0; k < n; k++) out[y * w + x] += TERM;
}
PRODUCT(accumulate_maximum) {
  PIXEL(x, y);
  out[y * w + x] = 0;
  for (int k = 0; k < n; k++)
    if (TERM > out[y * w + x]) out[y * w + x] = TERM;
}
PRODUCT(stays_conditional) {
  PIXEL(x, y);
  for (int k = 0; k < n; k++)
    if (a[k] > 0) out[y * w + x] += TERM;
}
PRODUCT(stays_moving) {
  PIXEL(x, y);
  for (int k = 0; k < n; k++) out[y * w + x] += out[k];
}
PRODUCT(stays_synchronised) {
  PIXEL(x, y);
  for (int k = 0; k < n; k++) {
    out[y * w + x] += TERM;
    __syncthreads();
  }
}
PRODUCT(stays_atomic) {
  PIXEL(x, y);
  for (int k = 0; k < n; k++) {
    out[y * w + x] += TERM;
    atomicAdd(out + k, 1);
  }
}
PRODUCT(matrix_product) {
  PIXEL(x, y);
  float sum = 0;
  for (int k = 0; k < n; k++) sum += TERM;
  out[y * w + x] = sum;
}
__global__ void counts_by_value(const uchar *in, int *out, int n) {
  ELEMENT(i);
  int counts[8] = {};
  for (int k = 0; k < 8; k++) counts[in[i + k] & 7]++;
  out[i] = counts[3];
}
__global__ void large_array(const int *in, int *out, int n) {
  ELEMENT(i);
  int v[100];
  for (int k = 0; k < 100; k++) v[k] = in[i + k];
  for (int k = 0; k < 99; k++) v[k + 1] ^= v[k];
  out[i] = v[99];
}

__global__ void row_sum(const float *in, float *out, int n, int r) {
  ELEMENT(i);
  float sum = 0;
  for (int k = 0; k < r; k++) sum += in[i * r + k];
  out[i] = sum;
}
__global__ void strided_by_argument(const float *in, float *out, int n, int r) {
  ELEMENT(i);
  float sum = 0;
  for (int k = i - 3; k < n - 3; k += r) sum += in[k + 3];
  out[i] = sum;
}
__global__ void strided_by_block(const float *in, float *out, int n, int r) {
  __shared__ float sums[1024];
  float sum = 0;
  for (size_t k = threadIdx.x; k < n * r; k += blockDim.x) sum += in[k];
  sums[threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.x == 0) out[blockIdx.x] = sums[0] + sums[blockDim.x - 1];
}
__global__ void strided_by_three(const float *in, float *out, int n, int r) {
  ELEMENT(i);
  for (unsigned k = i % 3; k < r * 5; k += 3) out[i] += in[k];
}
__global__ void compares_pointers(const float *a, const float *b, const float *bias, float *out, int n) {
  ELEMENT(i);
  out[i] = (a == b ? a[i] : b[i] * 2) + (bias ? bias[i] : 0);
}
__global__ void kept_rolled(const float *in, float *out, int n) {
  ELEMENT(i);
  float sum = 0;
#pragma unroll 1
  for (int k = 0; k < 4; k++) sum += in[i + k];
  out[i] = sum;
}
__global__ void chases(const int *in, int *out, int n) {
  ELEMENT(i);
  int at = i;
  while (in[at] != at) at = in[at];
  out[i] = at;
}

// Each of these runs over nine neighbours in each of `rows` rows.
#define WIDE(name, T, rows, ...)                                                                                       \
  __global__ void name(const uchar *in, T *out, int w, int h) {                                                        \
    PIXEL(x, y);                                                                                                       \
    const uchar *at = in + y * w + x + 8;                                                                              \
    T total = 3, other = 0, centre = at[0];                                                                            \
    for (int dy = 0; dy < rows; dy++)                                                                                  \
      for (int dx = 0; dx < 9; dx++) {                                                                                 \
        __VA_ARGS__;                                                                                                   \
      }                                                                                                                \
    out[y * w + x] = total + other * 7;                                                                                \
  }
WIDE(sliding_row, int, 1, total += at[dx])
WIDE(sliding_rows, unsigned, 3, total = at[dy * w + dx] + total)
WIDE(sliding_box, int, 9, total += in[(y + dy) * w + x + dx])
WIDE(sliding_backwards, int, 2, total += at[dy * w - dx])
WIDE(sliding_moments, unsigned, 3, int place = dy * w + dx; unsigned v = at[place]; total += v; other += v * v * 99991)
WIDE(sliding_count, int, 2, if (at[dy * w + dx] > 100) total++)
WIDE(sliding_differences, int, 1, total += abs(at[dx] - at[dx + 1]))
WIDE(unslid_weighted, int, 2, total += dx * at[dy * w + dx])
WIDE(unslid_by_centre, int, 2, total += abs(at[dy * w + dx] - centre))
WIDE(unslid_centre_again, int, 2, total += abs(at[dy * w + dx] - at[0]))
WIDE(unslid_strided, int, 2, total += at[dy * w + 2 * dx])
WIDE(unslid_both_ways, int, 1, total += at[dx] * at[-dx])
WIDE(unslid_by_place, int, 2, total += at[dy * w + dx] ^ x)
WIDE(unslid_floats, float, 2, total += at[dy * w + dx] * 0.3f)
WIDE(unslid_maximum, int, 2, total = max(total, (int)at[dy * w + dx]))
WIDE(unslid_running, int, 1, total += at[dx]; other += total)

// Each window_ kernel folds 3 x 3 bytes into `total`.
#define FOLD(name, T, start, ...)                                                                                      \
  __global__ void name(const uchar *in, T *out, int w, int h) {                                                        \
    PIXEL(x, y);                                                                                                       \
    T total = start;                                                                                                   \
    for (int dy = 0; dy < 3; dy++)                                                                                     \
      for (int dx = 0; dx < 3; dx++) {                                                                                 \
        uchar v = in[(y + dy) * w + x + dx];                                                                           \
        __VA_ARGS__;                                                                                                   \
      }                                                                                                                \
    out[y * w + x] = total;                                                                                            \
  }
FOLD(window_sum, int, 0, total += v)
FOLD(window_sum_mirrored, unsigned, 0, total = v + total)
FOLD(rough_window_short_sum, unsigned short, 0, total += v)
FOLD(window_squares, int, 0, total += v * v)
FOLD(window_minimum, uchar, 255, total = min(total, v))
FOLD(capped_minimum, uchar, 100, total = min(total, v))
FOLD(raised_maximum, uchar, 200, total = max(v, total))
FOLD(window_maximum_by_if, uchar, 0, if (v > total) total = v)
FOLD(plus_shaped_maximum, uchar, 0, if (dx == 1 || dy == 1) total = max(total, in[(y + dy) * w + x + dx + 1]))
FOLD(window_maximum_by_choice, int, 0, total = total < v ? v : total)
FOLD(rough_window_count, int, 0, if (v > 127) total++)
FOLD(rough_window_any, int, 0, total |= v)
FOLD(ordered_floats, float, 0, total += v * 0.3f)
FOLD(ordered_from_a_fraction, float, 0.3f, total += v)
FOLD(ordered_past_whole_floats, float, 0, total += v * v * 40)
FOLD(ordered_float_that_is_read, float, 0, if (total < 500) total += v)
FOLD(whole_floats, float, 0, total += v)
FOLD(whole_doubles, double, -7, total = v * v - 300 + total)
FOLD(whole_count, float, 0, total += 1; total += (float)v)
FOLD(ordered_hash, int, 0, total = total * 3 + v)
FOLD(ordered_running_total, int, 0, total += v; out[w * h + dx] = total)
FOLD(ordered_overflow, int, 0, total += v * 8000000 * (dx - 1))
