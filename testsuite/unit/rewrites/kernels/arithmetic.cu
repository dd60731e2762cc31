// Arithmetic that has a cheaper form.

#define POINT(name, T, ...)                                                                                            \
  __global__ void name(const T *in, T *out, int n, float scale, int r) {                                               \
    ELEMENT(i);                                                                                                        \
    T v = in[i];                                                                                                       \
    __VA_ARGS__;                                                                                                       \
  }
POINT(quick_exp, float, out[i] = expf(v / 64))
POINT(quick_log, float, out[i] = log(v))
POINT(quick_sine, float, out[i] = sinf(v) * cos(v))
POINT(quick_square, float, out[i] = powf(v, 2) + powf(v + 1, 3.0f))
POINT(quick_inverse_square, float, out[i] = powf(v, -2))
POINT(quick_power, float, out[i] = powf(v, scale * 4))
POINT(quick_root, float, out[i] = 1 / sqrtf(v))
POINT(quick_cubed_root, float, float d = sqrtf(v * v + in[i + 1] * in[i + 1]); out[i] = v / (d * d * d))
POINT(quick_division, float, out[i] = v * 1e36f / (in[i + 1] * 2e36f))
POINT(quick_exponentials, float, float near = expf(-v * v / 4096), far = expf(-fabsf(in[i + 1]) / 64); out[i] = near * far)
POINT(rising_exponentials, float, out[i] = expf(v) * expf(-v))
POINT(steered_by_exp, float, int at = expf(v / 64); out[i] = in[at])
POINT(two_approximations, float, out[i] = expf(v / 64) + powf(v, 2))

POINT(demoted_literal, float, out[i] = v * 0.3 + 1)
POINT(demoted_power, float, out[i] = sqrt(pow(v, 2) + 1))
POINT(demoted_test, float, out[i] = v * 0.1 > 2.05 ? v : 0)
POINT(undemoted_declared, float, double wide = in[i + 1]; wide += v; out[i] = wide * wide)
POINT(undemoted_loaded, double, out[i] = v * 0.3)
POINT(undemoted_of_integers, int, out[i] = (v + 100000001) * 0.75)
POINT(undemoted_tiny, float, out[i] = v * 1e-60 * 1e60)

POINT(reciprocal_constant, float, out[i] = v / 3)
POINT(reciprocal_argument, float, out[i] = v / (scale * 3))
POINT(reciprocal_denormal, float, out[i] = v * 1e-38f / (scale * 1e-39f))
POINT(divided_signed, int, out[i] = (v - 128) * 16777216 / r)
POINT(divided_remainder, int, out[i] = (v - 100) % (r + 5))
POINT(divided_unsigned, unsigned, out[i] = v * 16843009u / r + v * 16843009u % r)
POINT(divided_small, uchar, out[i] = v * 200 / (in[i + 1] + 1))
POINT(undivided_large, int, out[i] = v * 99999 / (in[i + 1] + 1))
__global__ void wide_stride(const float *in, float *out, size_t w, int h) {
  PIXEL(x, y);
  out[y * w + x] = in[x];
}

POINT(hoisted_scalar, float, out[i] = v * expf(-scale))
POINT(hoisted_named, float, float angle = scale * 3, turn = cosf(angle); out[i] = v * turn)
POINT(hoisted_weights, float, float sum = 0; for (int a = -1; a <= 1; a++) for (int b = 0; b < 4; b++) {
  float fa = a, fb = b;
  sum += expf(-(fa * fa + fb * fb) * scale) * in[i + a + b + 1];
} out[i] = sum)
POINT(varying_exp, float, out[i] = expf(v * scale / 100))
POINT(invariant_load, float, for (int k = 0; k < r; k++) out[k * n + i] = in[i + 1] * k)

POINT(curve_direct, float, out[i] = tanhf(v * scale))
POINT(curve_named, float, float e = expf(-v); out[i] = v * logf(1 + e))
POINT(curve_singular, float, out[i] = powf(v, scale))
POINT(jumping_curve, float, out[i] = floorf(v * 5) * tanhf(scale))

POINT(chosen_clamp, float, if (v > 50) v = 50; else v *= 2; out[i] = v)
POINT(chosen_pair, float, float other = in[i + 1]; if (other < v) { float t = v; v = other; other = t; } out[i] = v - 2 * other)
POINT(unchosen_load, float, if (v > 0) v = in[i + 1]; out[i] = v)
POINT(unchosen_costly, float, if (v > 0) v = logf(v); out[i] = v)

#define BYTES(name, A, B, ...)                                                                                         \
  __global__ void name(const A *in, const B *weights, int *out, int n) {                                               \
    ELEMENT(i);                                                                                                        \
    int sum = 5;                                                                                                       \
    for (int k = 0; k < 16; k++) __VA_ARGS__;                                                                          \
    out[i] = sum;                                                                                                      \
  }
BYTES(bytes_unsigned, uchar, uchar, sum += in[i * 16 + k] * weights[k])
BYTES(bytes_signed, signed char, signed char, sum = weights[k] * in[i + k] + sum)
BYTES(bytes_summed, uchar, uchar, sum += in[i * 16 + k])
BYTES(unpacked_mixed_signs, uchar, signed char, sum += in[i + k] * weights[k])
BYTES(unpacked_shorts, short, short, sum += in[i + k] * weights[k])
BYTES(unpacked_watched, uchar, uchar, out[n + i * 16 + k] = sum += in[i + k])

#define MASKED(name, ...)                                                                                              \
  __global__ void name(const float *in, const float *mask, float *out, int w, int h) {                                 \
    PIXEL(x, y);                                                                                                       \
    float sum = 0;                                                                                                     \
    for (int j = -2; j <= 2; j++)                                                                                      \
      for (int i = -2; i <= 2; i++) {                                                                                  \
        float v = in[clampTo(y + j, 0, h - 1) * w + clampTo(x + i, 0, w - 1)];                                         \
        __VA_ARGS__;                                                                                                   \
      }                                                                                                                \
    out[y * w + x] = sum;                                                                                              \
  }
MASKED(masked_usual, sum += v * mask[(j + 2) * 5 + i + 2])
MASKED(masked_flipped, float weight = mask[12 - j - 5 * i]; sum = fmaf(weight, v, sum))
MASKED(mask_per_pixel, sum += v * mask[(j + 2) * 5 + i + 2 + x])
