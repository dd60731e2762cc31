// Loops of launches that are no stencils: a fast transform, a sort, an alignment, a seam's costs, and small steps.
#include <algorithm>

#include "buffers.h"

__global__ void butterfly(float2 *points, const float2 *turns, int count, int half) {
  int pair = blockIdx.x * blockDim.x + threadIdx.x;
  if (pair >= count / 2) return;
  int offset = pair % half, at = pair / half * 2 * half + offset;
  float2 turn = turns[offset * (count / (2 * half))], even = points[at], odd = points[at + half];
  float2 turned = {odd.x * turn.x - odd.y * turn.y, odd.x * turn.y + odd.y * turn.x};
  points[at] = {even.x + turned.x, even.y + turned.y};
  points[at + half] = {even.x - turned.x, even.y - turned.y};
}

__global__ void order(float *keys, int count, int stage, int level) {
  int at = blockIdx.x * blockDim.x + threadIdx.x, other = at ^ (1 << level);
  if (at < count && other > at) {
    float mine = keys[at], theirs = keys[other];
    if ((mine > theirs) == ((at >> stage & 1) == 0)) keys[at] = theirs, keys[other] = mine;
  }
}

// Local alignment with a cost for opening a gap.
__global__ void align(float *best, float *gaps, const float *left, const float *top, int rows, int columns, int sum) {
  int row = max(1, sum - columns) + blockIdx.x * blockDim.x + threadIdx.x, column = sum - row;
  if (row > rows || column < 1) return;
  int pitch = columns + 1, at = row * pitch + column;
  gaps[at] = fmaxf(gaps[at - 1] - 0.1f, best[at - 1] - 0.5f);
  float match = best[at - pitch - 1] + (fabsf(left[row - 1] - top[column - 1]) < 0.2f ? 1.0f : -0.7f);
  best[at] = fmaxf(fmaxf(match, 0.0f), fmaxf(gaps[at], best[at - pitch] - 0.5f));
}

__global__ void cheapest(float *costs, const float *energy, int width, int y) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  if (x >= width) return;
  const float *above = costs + (y - 1) * width;
  float least = above[x];
  if (x > 0) least = fminf(least, above[x - 1]);
  if (x < width - 1) least = fminf(least, above[x + 1]);
  costs[y * width + x] = least + energy[y * width + x];
}

__global__ void findPeak(const float *values, float *peaks, int count) {
  __shared__ float partial[64];
  partial[threadIdx.x] = values[(blockIdx.x * 64 + threadIdx.x) % count];
  for (int gap = 32; gap > 0; gap /= 2) {
    __syncthreads();
    if (threadIdx.x < gap) partial[threadIdx.x] = fmaxf(partial[threadIdx.x], partial[threadIdx.x + gap]);
  }
  if (threadIdx.x == 0) peaks[blockIdx.x] = partial[0];
}

__global__ void level(float *next, const float *values, const float *peaks, int count, int step) {
  int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < count && at % 7 != step % 7) next[at] = 0.5f * (values[count - 1 - at] + peaks[at / 64]);
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  const int levels = options.integer("levels", 16), count = 1 << levels;
  const int width = options.integer("width", 900), height = options.integer("height", 700);
  const int cells = (width + 1) * (height + 1), blocks = (width + 63) / 64;
  Results results;
  const auto field = [&](int size) { return results.keep(upload(random.floats(size, 0, 1)), size); };
  float *points = field(2 * count), *turns = field(count), *keys = field(count), *best = field(cells);
  float *gaps = field(cells), *left = field(height), *top = field(width), *costs = field(cells), *energy = field(cells);
  float *values = field(width), *next = field(width), *peaks = field(blocks);

  for (int half = 1; half < count; half *= 2)
    butterfly<<<(count / 2 + 127) / 128, 128>>>((float2 *)points, (float2 *)turns, count, half);
  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); rep++) {
    watch.start();
    for (int stage = 1; stage <= levels; stage++)
      for (int level = stage - 1; level >= 0; level--) order<<<(count + 255) / 256, 256>>>(keys, count, stage, level);
    watch.stop();
  }
  watch.print();
  for (int sum = 2; sum <= width + height; sum++)
    align<<<(std::min(width, height) + 63) / 64, 64>>>(best, gaps, left, top, height, width, sum);
  for (int y = 1; y < height; y++) cheapest<<<blocks, 64>>>(costs, energy, width, y);
  for (int step = 0; step < height; step++) {
    CHECK(cudaMemset(next, 0, width * sizeof(float)));
    findPeak<<<blocks, 64>>>(values, peaks, width);
    level<<<(width + 31) / 32, 32>>>(next, values, peaks, width, step);
    CHECK(cudaMemcpy(values, next, width * sizeof(float), cudaMemcpyDeviceToDevice));
  }
  results.save(options);
}
