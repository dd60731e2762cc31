// Sums of products over h x w points, with n terms each.

#define PRODUCT_KERNEL(name, input, result, ...)                                                                       \
  __global__ void name(const input *a, const input *b, result *out, int w, int h, int n) {                             \
    PIXEL(x, y);                                                                                                       \
    result sum = 0;                                                                                                    \
    __VA_ARGS__                                                                                                        \
    out[y * w + x] += sum;                                                                                             \
  }
#define EACH_TERM for (int k = 0; k < n; ++k)

PRODUCT_KERNEL(gemm_usual, signed char, int, EACH_TERM sum += a[y * n + k] * b[k * w + x];)
PRODUCT_KERNEL(gemm_turned, signed char, unsigned, EACH_TERM sum = b[x * n + k] * a[k * h + y] + sum;)
PRODUCT_KERNEL(gemm_in_memory, signed char, int, EACH_TERM out[y * w + x] += a[y * n + k] * b[k * w + x];)
PRODUCT_KERNEL(gemm_by_pointers, signed char, int, const signed char *left = a + y * n, *right = b + x;
               for (int k = 0; k < n; ++k, right += w) {
                 int first = *left++;
                 sum += first * *right;
               })
PRODUCT_KERNEL(gemm_counted_down, signed char, int, const signed char *left = a + y * n, *right = b + x;
               for (int terms = n; terms--; right += w) sum += *left++ * *right;)
PRODUCT_KERNEL(gemm_stepped_in_the_test, signed char, int,
               for (int k = -1; ++k < n;) sum += a[y * n + k] * b[k * w + x];)
PRODUCT_KERNEL(gemm_with_taps, signed char, int, EACH_TERM for (int tap = -1; tap <= 1; ++tap) {
  if (x + tap < 0 || x + tap >= w) continue;
  sum += a[(y * n + k) * 3 + tap + 1] * b[k * w + x + tap];
})
PRODUCT_KERNEL(wedge_below, float, float, for (int k = 0; k <= y; ++k) sum = sum / 2 + a[y * n + k] * b[k * w + x];)
PRODUCT_KERNEL(wedge_above, float, float, for (int k = y + 1; k < n; ++k) sum = sum / 2 + a[y * n + k] * b[k * w + x];)
PRODUCT_KERNEL(wedge_between, float, float, for (int k = x; k < n - y; ++k) sum = sum / 2 + a[y * n + k] * b[k * w + x];)
PRODUCT_KERNEL(product_of_floats, float, float, EACH_TERM sum += a[y * n + k] * b[k * w + x];)
PRODUCT_KERNEL(product_of_doubles, double, double, EACH_TERM sum += a[y * n + k] * b[k * w + x];)
PRODUCT_KERNEL(product_with_a_gap, double, double, EACH_TERM if (k != 3) sum += a[y * n + k] * b[k * w + x];)
PRODUCT_KERNEL(product_of_ints, int, int, EACH_TERM sum += a[y * n + k] * b[k * w + x];)
PRODUCT_KERNEL(product_of_a_triangle, signed char, int, for (int k = 0; k < y; ++k) sum += a[y * n + k] * b[k * w + x];)
PRODUCT_KERNEL(product_of_differences, float, float, EACH_TERM sum += fabsf(a[y * n + k] - b[k * w + x]);)
PRODUCT_KERNEL(product_without_reuse, signed char, int, EACH_TERM sum += a[(y * w + x) * n + k] * b[k * w + x];)
PRODUCT_KERNEL(product_that_stops_early, signed char, int, EACH_TERM if (k < a[y]) sum += a[y * n + k] * b[k * w + x];)
PRODUCT_KERNEL(product_that_counts, signed char, int, EACH_TERM sum += a[y * n + k] * b[k * w + x]; atomicAdd(out, 1);)
PRODUCT_KERNEL(product_fused_in_doubles, double, double, EACH_TERM sum = fma(a[y * n + k], b[k * w + x], sum);)
PRODUCT_KERNEL(product_in_a_short, signed char, short, EACH_TERM sum += (short)(a[y * n + k] * b[k * w + x]);)
PRODUCT_KERNEL(product_of_windows, float, float, EACH_TERM for (int tap = -1; tap <= 1; ++tap) {
  if (y + tap >= 0 && y + tap < h) sum += a[(y + tap) * n + k] * b[(k * 3 + tap + 1) * w + x];
})
