// Threads with long loops: those whose loads can start early, those that lanes can share, and their arrays.

#define WALK(name, ...)                                                                                                \
  __global__ void name(const float *in, const int *keys, float *out, int *bins, int n, int w, int r) {                 \
    ELEMENT(i);                                                                                                        \
    float sum = 0;                                                                                                     \
    __VA_ARGS__;                                                                                                       \
  }

WALK(early_in_a_column, for (int k = 0; k < w; k++) out[k * n + i] = sum = sum / 2 + out[k * n + i])
WALK(early_up_a_column, for (int k = w - 1; k >= 0; k--) out[k * n + i] = sum = sum / 2 + out[k * n + i])
WALK(early_by_a_pointer, float *at = out + i; for (unsigned k = 0; k < w; k++, at += n) *at = sum = sum / 2 + *at)
WALK(early_from_further_on, for (int k = 0; k < w - 1; k++) out[i * w + k] = out[i * w + k + 1] * 2)
WALK(early_behind_a_test, for (int k = 0; k < w; k += r) if (k != i) sum += expf(in[k]); out[i] = sum)
WALK(early_in_a_choice, for (int k = 0; k < w; k++) sum += k + i < w ? in[k + i] : 1; out[i] = sum)
WALK(early_through_keys, for (int k = 0; k < w; k++) out[k * n + i] = in[keys[k] & 15])
WALK(early_past_an_atomic, for (int k = i; k < w; k += r) atomicAdd(&bins[keys[k] & 15], 1))
WALK(early_in_a_short_loop, for (int k = 0; k < w; k++) for (int c = 0; c < 3; c++) sum = sum / 2 + in[3 * k + c];
     out[i] = sum)
WALK(early_in_a_single_trip,
     for (int k = 0; k < w; k++) for (int c = i % 8; c < 5; c += 8) atomicAdd(&bins[c], keys[k * 5 + c]))
WALK(late_after_the_last_trip, for (int k = 1; k < w; k++) out[k * n + i] = out[(k - 1) * n + i] / 2)
WALK(late_after_its_own_store, for (int k = 0; k < w; k++) {
  if (k % 3) out[k * n + i] = sum;
  sum += out[k * n + i];
})
WALK(late_behind_its_sum, for (int k = 0; k < w; k++) if (sum < 40) sum += in[k]; out[i] = sum)
WALK(taps_around_a_search, for (int k = 0; k < 40; k++) {
  int at = k / 3;
  while (at < w && keys[at] > 0) at++;
  sum += in[k / 3 + i] * at;
} out[i] = sum)
WALK(late_on_a_chain, int at = 0; for (int k = 0; k < w; k++) at = keys[at] & 15; out[i] = at)

WALK(lanes_on_common_data, for (int k = 0; k < w; k++) sum += (in[k] - in[i]) * in[k]; out[i] = sum)
WALK(lanes_down_a_column, for (int k = 0; k < w; k++) sum = sum / 2 + in[k * n + i]; out[i] = sum)
WALK(lanes_without_memory, for (int k = 0; k < w; k++) sum += sqrtf(k + i) / (k + 1); out[i] = sum)
WALK(lanes_that_skip, for (int k = 0; k < w; k++) {
  if (k == i) continue;
  const float distance = in[k] - in[i];
  if (distance < 3) sum += 1 / (distance * distance + 1);
  else bins[k * n + i] = 1;
} out[i] = sum)
WALK(lanes_that_count, int count = 0; for (int k = 0; k < w; k++) count += in[k] < in[i]; bins[i] = count)
WALK(lanes_that_search, float best = 99; int at = 0; for (int k = 0; k < w; k++) {
  const float distance = fabsf(in[k] - i);
  if (distance < best) best = distance, at = k;
} bins[i] = at)
WALK(only_iterates, sum = in[i]; for (int k = 0; k < w; k++) sum = sum * sum / 64 - 1; out[i] = sum)

#define OVER_POINTS(name, ...)                                                                                         \
  __global__ void name(const float *in, const int *keys, float *out, int n, int r) {                                   \
    float cells[8] = {};                                                                                               \
    for (int i = GLOBAL_X; i < n; i += gridDim.x * blockDim.x) {                                                       \
      __VA_ARGS__;                                                                                                     \
    }                                                                                                                  \
  }
OVER_POINTS(scratch_whole, for (int k = 0; k < 8; k++) cells[k] = in[i] + k; out[i] = cells[keys[i] & 7])
OVER_POINTS(scratch_in_part, for (int k = 0; k < r; k++) { cells[k] = in[i]; cells[k] += k; }
            for (int k = 0; k < r; k++) out[i * r + k] = cells[r - 1 - k])
OVER_POINTS(scratch_one_by_one, cells[0] = in[i]; cells[1] = 2; out[i] = cells[keys[i] & 1])
OVER_POINTS(scratch_with_a_search, for (int k = 0; k < 8; k++) cells[k] = in[i] + k; for (int k = 0; k < 8; k++) {
  out[i * 8 + k] = cells[k];
  if (cells[k] > 4) break;
})
OVER_POINTS(carried_beyond_the_filling, for (int k = 0; k < 7; k++) cells[k] = in[i]; out[i] = cells[keys[i] & 7]++)
OVER_POINTS(carried_past_a_branch, if (in[i] > 0) cells[0] = in[i]; out[i] = cells[0])
OVER_POINTS(carried_from_before, out[i] = cells[keys[i] & 7]; for (int k = 0; k < 8; k++) cells[k] = in[i])
OVER_POINTS(carried_by_a_long_search, for (int k = 0; k < 4 * n; k++) {
  out[i + k] = i;
  if (in[k] > 4) break;
})

#define FILLED(name, ...) WALK(name, float ramp[8]; __VA_ARGS__; out[i] = sum + ramp[keys[i] & 7])
FILLED(common_of_numbers, int at = 0; for (int k = 0; k < 3; k++) ramp[at++] = 255 * k / 3;
       for (int k = 0; k < 5; k++) ramp[at++] = 255 - k)
FILLED(common_normalized, float total = 0; for (int k = 0; k < 8; k++) total += ramp[k] = k * r + 1;
       for (int k = 0; k < 8; k++) ramp[k] /= total)
FILLED(common_from_memory, const int step = r + 1; for (int k = 0; k < 8; k++) ramp[k] = in[k * step])
WALK(common_behind_a_test, if (in[i] > 0) {
  float ramp[8] = {5, 6};
  ramp[3] = r;
  out[i] = ramp[keys[i] & 7];
})
FILLED(private_by_position, for (int k = 0; k < 8; k++) ramp[k] = k + i)
FILLED(private_with_its_total, for (int k = 0; k < 8; k++) sum += ramp[k] = k * r)
FILLED(private_read_in_between, for (int k = 0; k < 8; k++) ramp[k] = k * r; bins[i] = ramp[i & 7]; ramp[0] = 9)
WALK(private_behind_a_test, if (in[i] > 0) {
  float ramp[8];
  for (int k = 0; k < 8; k++) ramp[k] = k / r;
  out[i] = ramp[keys[i] & 7];
})
WALK(private_in_registers, float ramp[2]; ramp[0] = r; ramp[1] = w; out[i] = ramp[0] * in[i] + ramp[1])
WALK(private_and_large, float ramp[9000]; for (int k = 0; k < 9000; k++) ramp[k] = k; out[i] = ramp[keys[i] & 7])

// Each thread turns one ring of a square by a quarter.
__global__ void turns_a_ring(float *out, int w) {
  const int ring = GLOBAL_X, last = w - 1 - ring;
  if (ring >= w / 2) return;
  for (int j = ring; j < last; j++) {
    const float first = out[ring * w + j];
    out[ring * w + j] = out[j * w + last];
    out[j * w + last] = out[last * w + w - 1 - j];
    out[last * w + w - 1 - j] = out[(w - 1 - j) * w + ring];
    out[(w - 1 - j) * w + ring] = first;
  }
}
