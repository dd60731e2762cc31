// Launches too small for a GPU, whose threads have long loops; and threads that keep arrays or sum by hand.
#include "buffers.h"

__global__ void attract(const float *position, float *force, int probes, int count) {
  int probe = blockIdx.x * blockDim.x + threadIdx.x;
  if (probe >= probes) return;
  float sum = 0;
  for (int other = 0; other < count; ++other) {
    if (other == probe) continue;
    float distance = position[other] - position[probe];
    if (fabsf(distance) < 0.75f) sum += distance / sqrtf(distance * distance + 0.01f);
  }
  force[probe] = sum;
}

__global__ void smoothColumns(float *image, int columns, int rows) {
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (column >= columns) return;
  float level = 0, *at = image + column;
  for (int row = 0; row < rows; ++row, at += columns) *at = level = 0.75f * level + *at;
  for (int row = rows - 1; row >= 0; --row) image[row * columns + column] = level = 0.5f * (level + image[row * columns + column]);
}

__global__ void shade(const float *image, float *out, int count, int steps) {
  int ramp[48], k;
  for (k = 0; k < 48; k++) ramp[k] = k * k / steps;
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = ramp[(int)(image[i] * 9) % 48];
}

__global__ void nearestByQuarter(const float *position, float *gaps, int count) {
  float nearest[4];
  for (int i = threadIdx.x; i < count; i += blockDim.x) {
    for (int k = 0; k < 4; k++) nearest[k] = 9;
    for (int j = 0; j < 64 && j < count; j++) nearest[(int)(position[j] * 3.9f)] = fminf(nearest[(int)(position[j] * 3.9f)], fabsf(position[j] - position[i]));
    for (int k = 0; k < 4; k++) gaps[i * 4 + k] = nearest[k];
  }
}

__global__ void countLevels(const float *image, unsigned *levels, int count) {
  __shared__ unsigned own[64];
  if (threadIdx.x < 64) own[threadIdx.x] = 0;
  __syncthreads();
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) atomicAdd(&own[(int)(image[i] * 8) & 63], 1);
  __syncthreads();
  if (threadIdx.x < 64 && own[threadIdx.x] > 0) atomicAdd(&levels[threadIdx.x], own[threadIdx.x]);
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int columns = options.integer("columns", 2048), rows = options.integer("rows", 4096), count = columns * rows;
  int bodies = columns + 4 * rows;
  float *position = upload(random.floats(bodies, 0, 1)), *pixels = upload(random.floats(count, 0, 1));
  float *force = results.zeros<float>(columns), *image = results.zeros<float>(count), *shaded = results.zeros<float>(count);
  float *gaps = results.zeros<float>(4 * bodies);
  unsigned *levels = results.zeros<unsigned>(64);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    CHECK(cudaMemcpy(image, pixels, count * sizeof(float), cudaMemcpyDeviceToDevice));
    watch.start();
    attract<<<(columns + 255) / 256, 256>>>(position, force, columns, bodies);
    smoothColumns<<<(columns + 127) / 128, 128>>>(image, columns, rows);
    shade<<<(count + 255) / 256, 256>>>(image, shaded, count, 7);
    nearestByQuarter<<<1, 128>>>(position, gaps, bodies);
    countLevels<<<(count + 127) / 128, 128>>>(image, levels, count);
    watch.stop();
  }
  watch.print();
  results.save(options);
}
