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
__global__ void cas_doubles(const uchar *in, double *p, int n) {
  ELEMENT(i);
  unsigned long long *q = (unsigned long long *)p, old = *q, was;
  do {
    was = old;
    old = atomicCAS(q, was, __double_as_longlong(in[i] + __longlong_as_double(was)));
  } while (was != old);
}
SWAP(no_cas_result, UNTIL_SWAPPED(fmaxf(v, SEEN)); p[i + 1] = __int_as_float(old))
SWAP(no_cas_float_sum, UNTIL_SWAPPED(v + SEEN))
SWAP(no_cas_decay, UNTIL_SWAPPED(fmaxf(v, SEEN / 2)))
SWAP(no_cas_on_nan, do { was = old; if (v <= SEEN) break; old = atomicCAS(q, was, __float_as_int(v)); } while (old != was))
SWAP(no_cas_guess, old = 0; while (v > __int_as_float(old)) old = atomicCAS(q, old, __float_as_int(v)))
SWAP(no_cas_by_value, do { was = old; old = atomicCAS(q, was, __float_as_int(fmaxf(v, SEEN))); } while (SEEN != __int_as_float(old)))
