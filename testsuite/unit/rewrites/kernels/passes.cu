// Threads that make several passes over their row. Each of these has n rows of w elements.

#define PASSES(name, ...)                                                                                              \
  __global__ void name(const float *in, float *out, int n, int w) {                                                    \
    ELEMENT(i);                                                                                                        \
    const float *x = in + i * w;                                                                                       \
    float *y = out + i * w;                                                                                            \
    __VA_ARGS__;                                                                                                       \
  }
#define EACH(j) for (int j = 0; j < w; j++)
PASSES(passes_store_then_scale, EACH(j) y[j] = x[j] + 1; EACH(k) y[k] *= 3)
PASSES(passes_store_then_sum, EACH(j) y[j] = x[j] * 2; float sum = 0; for (int k = 0; k <= w - 1; ++k) sum += y[k]; y[0] = sum)
PASSES(passes_three, EACH(j) out[i * w + j] = x[j]; EACH(j) y[j] += 1; EACH(j) *(y + j) -= x[j] / 2)
PASSES(passes_pairs, for (int j = 0; j < w - 1; j += 2) y[j] = x[j], y[j + 1] = 0; for (int j = 0; j < w - 1; j += 2) y[j + 1] += y[j])
PASSES(two_readers, float low = 1e9f, high = -1e9f; EACH(j) low = fminf(low, x[j]); EACH(j) high = fmaxf(high, x[j]); y[0] = high - low)
PASSES(needs_total, float sum = 0; EACH(j) sum += x[j]; EACH(j) y[j] = x[j] / sum)
PASSES(needs_total_between, float sum = 0; EACH(j) sum += x[j]; const float mean = sum / w; EACH(j) y[j] = x[j] - mean)
PASSES(looks_ahead, EACH(j) y[j] = x[j]; EACH(j) y[j] += y[min(j + 1, w - 1)])
PASSES(next_element, for (int j = 0; j < w - 1; j++) y[j] = x[j]; for (int j = 0; j < w - 1; j++) y[j] += y[j + 1])
PASSES(other_range, EACH(j) y[j] = x[j]; for (int j = 1; j < w; j++) y[j] += 1)
PASSES(waits_in_pass, EACH(j) { y[j] = x[j]; __syncwarp(); } EACH(j) y[j] += 1)
