// Rows that a warp can move for its threads, and loops around atomicCAS.

// Each of these has n rows of about w elements.
#define WALK(name, ...)                                                                                                \
  __global__ void name(const float *in, const unsigned *keys, float *out, int n, int w) {                              \
    ELEMENT(i);                                                                                                        \
    float sum = 0;                                                                                                     \
    __VA_ARGS__;                                                                                                       \
  }
#define ROW_START(i) ((i) * w + (int)(keys[i] % w))
WALK(walked_even, for (int j = 0; j < w; j++) sum += in[i * w + j] / 3; out[i] = sum)
WALK(walked_pointer, const float *row = in + (size_t)i * w; for (int j = 0; j <= w - 1; ++j) sum = sum / 2 + row[j];
     out[i] = sum)
WALK(walked_counted_down, const float *next = in + i * w; while (w--) sum += *next++ / 3; out[i] = sum)
WALK(walked_by_do, int j = 0; do sum += in[i * w + j] / 3; while (++j < w); out[i] = sum)
WALK(walked_to_its_end, for (size_t j = (size_t)i * w; j != (size_t)i * w + w; ++j) sum += in[j] / 3; out[i] = sum)
WALK(walked_uneven, for (int j = 0; j < (int)(keys[i] % w); j++) sum += in[i * w + j] / 3; out[i] = sum)
WALK(walked_sparse, for (int j = ROW_START(i); j < ROW_START(i + 1); j++) sum += in[j] / 3 * in[keys[j] % n];
     out[i] = sum)
WALK(walked_scan, for (int j = 0; j < w; j++) out[i * w + j] = sum += in[i * w + j] / 3)
WALK(unwalked_columns, for (int j = 0; j < w; j++) sum += in[j * n + i]; out[i] = sum)
WALK(unwalked_common, for (int j = 0; j < w; j++) sum += in[j] * i; out[i] = sum)
WALK(unwalked_table, for (int c = 0; c < n; c++) for (int j = 0; j < w; j++) sum += in[c * w + j] * i; out[i] = sum)
WALK(unwalked_sometimes, for (int j = 0; j < w; j++) if (sum < 900) sum += in[i * w + j]; out[i] = sum)
WALK(unwalked_left, for (int j = 0; j < w; j++) { if (sum > 900) break; sum += in[i * w + j]; } out[i] = sum)
WALK(unwalked_recurrence, for (int j = 1; j < w; j++) out[i * w + j] += out[i * w + j - 1])
WALK(row_read_again, for (int c = 0; c < 5; c++) for (int j = 0; j < w; j++) sum += in[i * w + j] * keys[c * w + j];
     out[i] = sum)

// The loops of these read their bound on every trip, and store.
#define ROW_OF_KEYS for (int j = ROW_START(i); j < ROW_START(i + 1); j++)
WALK(reread_sum, out[i] = 0; ROW_OF_KEYS out[i] += in[j] / 3)
WALK(reread_update, ROW_OF_KEYS out[i] += in[j] / 3)
WALK(reread_copy, int j = 0; while (keys[i] % w > j) { out[i * w + j] = in[i * w + j] / 3; ++j; })
WALK(reread_pointer, for (const float *p = in + i * w; p < in + i * w + keys[keys[i] % n] % w; ++p) out[i] -= *p / 3)
WALK(reread_by_break, for (int j = 0;; j++) { if (j >= (int)(keys[i] % w)) break; out[i] += in[i * w + j] / 3; })
WALK(changing_own, out[i] = 5; for (int j = 0; j < out[i]; j++) out[i] -= 0.5f)
WALK(changing_moving, for (int j = 0; j < (int)(keys[i * w + j] % w); j++) out[i * w + j] = in[i * w + j])
WALK(changing_second, for (int j = 0; j < w && j < (int)(keys[i] % w); j++) out[i * w + j] = in[i * w + j])
WALK(fenced_row, ROW_OF_KEYS { out[j] = in[j]; __threadfence(); })
WALK(sometimes_updated, ROW_OF_KEYS if (in[j] > 0) out[i] += in[j] / 3)

// These push along their rows, by atomics.
WALK(pushed_counts, ROW_OF_KEYS atomicAdd((int *)out + keys[j] % n, 1))
WALK(pushed_least, for (int j = 0; j < w; j++) if (in[i * w + j] > 0) atomicMin((int *)out + keys[i * w + j] % n, -j))
WALK(floats_pushed, ROW_OF_KEYS atomicAdd(out + keys[j] % n, in[j]))
WALK(totals_pushed, ROW_OF_KEYS atomicAdd((int *)out + keys[j] % n, (int)(sum = sum / 2 + keys[j] % 9)))
WALK(two_kinds_pushed, ROW_OF_KEYS { int *to = (int *)out + keys[j] % n; atomicAdd(to, 1); atomicMax(to, 5); })

// Each of these updates the float at p with v. The bits of p are at q.
#define SWAP(name, ...)                                                                                                \
  __global__ void name(const uchar *in, float *p, int n) {                                                             \
    ELEMENT(i);                                                                                                        \
    float v = in[i] * 3.5f - 300;                                                                                      \
    int *q = (int *)p, old = *q, was;                                                                                  \
    __VA_ARGS__;                                                                                                       \
  }
#define SEEN __int_as_float(was)
#define UNTIL_SWAPPED(value) do { was = old; old = atomicCAS(q, was, __float_as_int(value)); } while (was != old)
SWAP(cas_fmax, UNTIL_SWAPPED(fmaxf(v, SEEN)))
SWAP(cas_fmin, UNTIL_SWAPPED(fminf(SEEN, v)))
SWAP(cas_less, while (v < __int_as_float(old)) { was = old; if ((old = atomicCAS(q, was, __float_as_int(v))) == was) break; })
SWAP(cas_greater, while (__int_as_float(old) < v) old = atomicCAS(q, old, __float_as_int(v)))
SWAP(cas_tested, do { was = old; if (!(v > SEEN)) break; old = atomicCAS(q, was, __float_as_int(v)); } while (old != was))
SWAP(cas_chosen, UNTIL_SWAPPED(SEEN < v ? v : SEEN))
SWAP(cas_chosen_bits, do { was = old; old = atomicCAS(q, was, v < SEEN ? __float_as_int(v) : was); } while (was != old))
SWAP(cas_float_sum, v = in[i] % 4; UNTIL_SWAPPED(v + SEEN))
__global__ void cas_doubles(const uchar *in, double *p, int n) {
  ELEMENT(i);
  unsigned long long *q = (unsigned long long *)p, old = *q, was;
  do {
    was = old;
    old = atomicCAS(q, was, __double_as_longlong(in[i] + __longlong_as_double(was)));
  } while (was != old);
}
SWAP(no_cas_result, UNTIL_SWAPPED(fmaxf(v, SEEN)); p[i + 1] = __int_as_float(old))
SWAP(no_cas_chosen_nan, UNTIL_SWAPPED(SEEN > v ? SEEN : v))
SWAP(no_cas_two_sums, UNTIL_SWAPPED(v + SEEN); atomicAdd(p, v))
SWAP(no_cas_decay, UNTIL_SWAPPED(fmaxf(v, SEEN / 2)))
SWAP(no_cas_on_nan, do { was = old; if (v <= SEEN) break; old = atomicCAS(q, was, __float_as_int(v)); } while (old != was))
SWAP(no_cas_guess, old = 0; while (v > __int_as_float(old)) old = atomicCAS(q, old, __float_as_int(v)))
SWAP(no_cas_by_value, do { was = old; old = atomicCAS(q, was, __float_as_int(fmaxf(v, SEEN))); } while (SEEN != __int_as_float(old)))
