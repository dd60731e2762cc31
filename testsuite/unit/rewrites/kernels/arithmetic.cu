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
POINT(corrected_whole, float, out[i] = (int)fminf(fmaxf(v, -9e8f), 9e8f) / 255.0f)
POINT(corrected_whole_named, float, float level = i - 300; out[i] = -level / 7)
POINT(corrected_any, float, out[i] = expf(v / 0.3f))
POINT(corrected_any_named, float, float t = v / 0.3f; float e = -2 * t; out[i] = exp2f(e))
POINT(corrected_negative, float, float sum = 0; for (int k = 0; k < 3; k++) {
  float d = in[i + k] - v;
  sum += expf(-d * d / (2 * scale * scale * r * 0.3f));
} out[i] = sum)
POINT(uncorrected_stored, float, out[i] = v / 3)
POINT(uncorrected_also_stored, float, float t = v / 3; out[i] = expf(t); out[n + i] = t)
POINT(uncorrected_magnified, float, out[i] = expf(v / 3 * 1e30f))
POINT(uncorrected_huge, float, out[i] = expf(v / 3e20f))
POINT(uncorrected_negative, float, out[i] = expf(v / -3))
POINT(one_divisor_constant, double, out[i] = v / 3.7)
POINT(one_divisor_twice, double, double d = in[i + 1] + 1; out[i] = v / d - (v + 2) / d)
POINT(one_divisor_same_quotient, double, out[i] = fabs(v / 3.7); out[n + i] = fabs(v / 3.7) + 1)
POINT(one_divisor_in_loop, double, double sum = 0, d = v + 1; for (int k = 0; k < r; k++) sum += in[i + k] / d; out[i] = sum)
POINT(one_divisor_in_while, double, double d = fmin(fmax(v, 2.5), 9.0), x = 1e4; while (x > 1) x /= d; out[i] = x)
POINT(own_divisor_once, double, out[i] = v / (in[i + 1] + 1))
POINT(own_divisor_each_trip, double, double sum = 0; for (int k = 0; k < r; k++) sum += v / (in[i + k] + 1); out[i] = sum)
POINT(own_divisor_power_of_two, double, out[i] = v / 8)
POINT(own_divisor_reciprocal, double, double sum = 0, d = v + 1; for (int k = 0; k < r; k++) sum += 1 / d; out[i] = sum)
POINT(own_divisor_same_call, double, out[i] = exp(v / 3.7); out[n + i] = exp(v / 3.7))
POINT(own_divisor_narrowed, float, out[i] = v / 3.0)
POINT(power_of_order_square, float, out[i] = powf(v, 2))
POINT(power_of_order_odd, float, out[i] = powf(v - 1, 3.0f))
POINT(power_of_order_named, float, const int order = 10; float twice = 2 * order; out[i] = pow(v, twice))
POINT(other_power_fraction, float, out[i] = powf(v, 2.5f))
POINT(other_power_negative, float, out[i] = powf(v, -2.0f))
POINT(other_power_first, float, out[i] = powf(v, 1.0f))
POINT(other_power_argument, float, out[i] = powf(v, (float)r))
POINT(other_power_constant_base, float, out[i] = v + powf(1.1f, 2.0f))
POINT(other_power_double, double, out[i] = pow(v, 2.0))
POINT(saturated_usual, float, out[i] = (unsigned char)fminf(fmaxf(v * 300, 0.0f), 255.0f))
POINT(saturated_upper_first, float, out[i] = (int)max(0.0f, min(255.0f, v * 300)))
POINT(saturated_in_steps, float, float raised = fmaxf(0, v * 300), held = fminf(raised, 255); out[i] = (unsigned char)held)
POINT(saturated_as_int, float, int whole = fminf(fmaxf(v * 300, -1e6f), 1e6f); out[i] = (unsigned char)min(max(whole, 0), 255))
POINT(unsaturated_other_limit, float, out[i] = (unsigned char)fminf(fmaxf(v * 300, 0.0f), 254.0f))
POINT(unsaturated_above_zero, float, out[i] = (unsigned char)fminf(fmaxf(v * 300, 1.0f), 255.0f))
POINT(unsaturated_one_side, float, out[i] = (int)fminf(v, 255.0f))
POINT(unsaturated_float, float, out[i] = fminf(fmaxf(v * 300, 0.0f), 255.0f))
POINT(unsaturated_truth, float, out[i] = (bool)fminf(fmaxf(v, 0.0f), 255.0f))
POINT(unsaturated_ints, int, out[i] = (unsigned char)min(max(v * 3 - 100, 0), 255))
POINT(divided_signed, int, out[i] = (v - 128) * 16777216 / r)
POINT(divided_remainder, int, out[i] = (v - 100) % (r + 5))
POINT(divided_unsigned, unsigned, out[i] = v * 16843009u / r + v * 16843009u % r)
POINT(divided_nested, int, out[i] = i * 999983 % (r + 5) % (r + 4) % (r + 3) % (r + 2) % (r + 1) % r)
POINT(divided_small, uchar, out[i] = v * 200 / (in[i + 1] + 1))
POINT(undivided_large, int, out[i] = v * 99999 / (in[i + 1] + 1))
POINT(guarded_nested, int, out[i] = v > 9 ? in[i + 1] % (r + 90) % (r + 70) % (r + 50) % (r + 40) % (r + 9) % r : 0)

POINT(shifted_by_width, unsigned, for (int k = 0; k < r; k++) v += in[i + k]; out[i] = v & ((1u << r) - 1))
POINT(shifted_by_counter, unsigned, unsigned sum = 0; for (int k = 0; k <= r; k++) sum += v >> k; out[i] = sum)
POINT(shifted_if_short, unsigned, for (int k = 0; k < r; k++) v += in[i + k]; out[i] = r < 32 ? v & ((1u << r) - 1) : v)

POINT(one_angle_direct, float, out[i] = sinf(v) - cosf(v))
POINT(one_angle_formula, float, float c = cos(v * scale / 180); out[n + i] = c; out[i] = c + sin(v * scale / 180))
POINT(one_angle_doubles, double, out[i] = cos(v) / (sin(v) + 2) - cos(v))
POINT(one_angle_loaded, float, float s = sinf(in[i + 1]); out[i] = v > 9 ? cosf(in[i + 1]) : s)
POINT(one_angle_in_loop, float, float sum = 0; for (int k = 0; k < r; k++) { sum += sinf(v); sum -= cosf(v); v += 1; } out[i] = sum)
POINT(one_angle_for_a_while, float, float s = sinf(v); if (s > 0) { s += cosf(v); v += in[i + 1]; } out[i] = s + cosf(v))
POINT(written_sincos, float, float s, c; sincosf(v, &s, &c); out[i] = s - c)
POINT(two_angles_constant, float, const float angle = 0.3f; out[i] = v * sinf(angle) - cosf(angle))
POINT(two_angles_apart, float, out[i] = sinf(v) - cosf(v + 1))
POINT(two_angles_assigned, float, float s = sinf(v); if (s > 0) v += in[i + 1]; out[i] = s + cosf(v))
POINT(two_angles_stored, float, out[i] = sinf(out[i]); out[n + i] = cosf(out[i]))
POINT(two_angles_in_loop, float, float sum = sinf(v); for (int k = 0; k < r; k++) { sum += cosf(v); v += 1; } out[i] = sum)
POINT(two_angles_of_two_types, float, out[i] = sinf(v) - cos((double)v))
POINT(two_angles_guarded, float, out[i] = v > 9 ? sinf(in[i + 1]) : v < 3 ? cosf(in[i + 1]) : 0)

__global__ void wide_stride(const float *in, float *out, size_t w, int h) {
  PIXEL(x, y);
  out[y * w + x] = in[x];
}

POINT(hoisted_scalar, float, out[i] = v * expf(-scale))
POINT(constant_root, float, out[i] = v * sqrtf(2.0f / 3))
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
BYTES(compared_unequal, uchar, uchar, sum += in[i * 16 + k] != weights[k])
BYTES(compared_by_branch, signed char, signed char, if (weights[k] == in[i * 16 + k]) sum++)
BYTES(compared_by_choice, uchar, uchar, sum = in[i * 16 + k] - weights[k] ? sum : 1 + sum)
BYTES(compared_by_distance, uchar, uchar, sum += abs(in[i * 16 + k] - weights[k]))
__global__ void compared_as_vectors(const char4 *in, const char4 *weights, int *out, int n) {
  ELEMENT(i);
  const char4 a = in[i], b = weights[i / 2];
  char count = 0;
  if (a.x ^ b.x) count++;
  if (a.y ^ b.y) count++;
  if (a.z ^ b.z) count++;
  if (a.w ^ b.w) count++;
  out[i] = count;
}
__global__ void compared_in_a_block(const uchar4 *in, const uchar4 *weights, int *out, int n) {
  __shared__ int counts[256];
  const uchar4 a = in[GLOBAL_X], b = weights[threadIdx.x];
  counts[threadIdx.x] = (a.x == b.x) + (a.y == b.y) + n + (a.z == b.z) + (a.w == b.w);
  __syncthreads();
  out[GLOBAL_X] = counts[255 - threadIdx.x];
}
BYTES(uncompared_signs, uchar, signed char, sum += in[i * 16 + k] != weights[k])
BYTES(uncompared_signed_distance, signed char, signed char, sum += abs(in[i * 16 + k] - weights[k]))
BYTES(uncompared_wrapping, uchar, uchar, sum = (uchar)(sum + 100 + (in[i * 16 + k] != weights[k])))
BYTES(uncompared_changed, uchar, uchar, { int v = in[i * 16 + k]; if (k > n) v += 256; sum += v != weights[k]; })
BYTES(uncompared_by_two, uchar, uchar, if (in[i * 16 + k] != weights[k]) sum += 2)
BYTES(unpacked_mixed_signs, uchar, signed char, sum += in[i + k] * weights[k])
BYTES(unpacked_shorts, short, short, sum += in[i + k] * weights[k])
BYTES(unpacked_watched, uchar, uchar, out[n + i * 16 + k] = sum += in[i + k])

#define CHANNELS(name, T, TAPS, ...)                                                                                   \
  __global__ void name(const T *in, int *out, int n, int r) {                                                          \
    ELEMENT(i);                                                                                                        \
    int red = 0, blue = 3;                                                                                             \
    for (int k = 0; k < TAPS; k++) {                                                                                   \
      T a = in[2 * (i + k)], b = in[2 * (i + k) + 1];                                                                  \
      __VA_ARGS__;                                                                                                     \
    }                                                                                                                  \
    out[2 * i] = red / 9;                                                                                              \
    out[2 * i + 1] = blue / 9;                                                                                         \
  }
CHANNELS(paired_plain, uchar, 8, red += a; blue += b)
CHANNELS(paired_guarded, uchar, 8, if (a > 30) { red = a + red; blue = blue + b; })
CHANNELS(paired_chosen, uchar, 8, bool bright = a + b > 200; red += bright ? a : 0; blue += bright ? b : 1)
CHANNELS(paired_changing, uchar, 8, red += a; a = b / 2; blue += a)
CHANNELS(unpaired_large, uchar, 8, red += a * 40; blue += b * 40)
CHANNELS(unpaired_signed, signed char, 8, red += a; blue += b)
CHANNELS(unpaired_few, uchar, 3, red += a; blue += b)
CHANNELS(unpaired_unknown_length, uchar, r, red += a; blue += b)
CHANNELS(paired_half_guarded, uchar, 8, if (red < 300) red += a; blue += b)
CHANNELS(unpaired_apart, uchar, 8, if (a > 30) red += in[i]; blue += b)
CHANNELS(unpaired_watched, uchar, 8, red += a; out[2 * n + i] = red; blue += b)
CHANNELS(unpaired_reset, uchar, 8, red += a; blue += b; if (b > 200) red = 70000)
CHANNELS(wide_means, uchar, 12, red += a; blue += b)

#define TOTAL(name, T, ...)                                                                                            \
  __global__ void name(const T *in, unsigned long long *out, int n) {                                                  \
    ELEMENT(i);                                                                                                        \
    unsigned long long total = out[i];                                                                                 \
    for (int k = 0; k < 8; k++) __VA_ARGS__;                                                                           \
    out[i] = total;                                                                                                    \
  }
TOTAL(narrowed_sum, unsigned short, total += in[i + k])
TOTAL(narrowed_squares, uchar, total = (unsigned long long)in[i + k] * in[i + k] + total)
TOTAL(unnarrowed_large, unsigned, total += in[i + k])
TOTAL(unnarrowed_signed, short, total += in[i + k])
TOTAL(unnarrowed_watched, uchar, out[n + i * 8 + k] = total += in[i + k])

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
