// Time loops as simulations write them: several kernels and fields a step, launched from helpers, with work between.
#include <utility>

#include "buffers.h"

__constant__ int kAcross[5] = {0, 1, 0, -1, 0};
__constant__ int kDown[5] = {0, 0, 1, 0, -1};
__constant__ int kBack[5] = {0, 3, 4, 1, 2};

struct Tank {
  int width, height;
  float rate;
};

// Shallow water on a staggered grid, in place.
__global__ void accelerate(float *u, float *v, const float *level, Tank tank) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= tank.width || y >= tank.height) return;
  int at = y * tank.width + x;
  if (x > 0) u[at] -= tank.rate * (level[at] - level[at - 1]);
  if (y > 0) v[at] -= tank.rate * (level[at] - level[at - tank.width]);
}

__global__ void drain(float *level, const float *u, const float *v, Tank tank) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= tank.width || y >= tank.height) return;
  int at = y * tank.width + x;
  float east = x + 1 < tank.width ? u[at + 1] : 0.0f, south = y + 1 < tank.height ? v[at + tank.width] : 0.0f;
  level[at] -= tank.rate * (east - u[at] + south - v[at]);
}

__global__ void drip(float *level, int at, float time) { level[at] += 0.01f * time; }

static void flow(float *level, float *u, float *v, Tank tank, float time) {
  dim3 block(16, 8), grid((tank.width + 15) / 16, (tank.height + 7) / 8);
  accelerate<<<grid, block>>>(u, v, level, tank);
  drain<<<grid, block>>>(level, u, v, tank);
  drip<<<1, 1>>>(level, tank.height / 3 * tank.width + tank.width / 2, time);
  cudaDeviceSynchronize();
}

// A lattice gas of five speeds on a torus, as an array of structs.
template <typename T>
__global__ void scatter(T *gas, int cells) {
  int cell = blockIdx.x * blockDim.x + threadIdx.x;
  if (cell >= cells) return;
  T mean = 0;
  for (int k = 0; k < 5; k++) mean += gas[cell * 5 + k];
  for (int k = 0; k < 5; k++) gas[cell * 5 + k] += T(0.3) * (mean / 5 - gas[cell * 5 + k]);
}

template <typename T>
__global__ void travel(const T *gas, T *moved, const float *walls, int width, int height) {
  int cell = blockIdx.x * blockDim.x + threadIdx.x;
  if (cell >= width * height) return;
  int x = cell % width, y = cell / width;
  bool isWall = walls[cell] > 0.9f;
  for (int k = 0; k < 5; k++) {
    int from = (y - kDown[k] + height) % height * width + (x - kAcross[k] + width) % width;
    moved[cell * 5 + (isWall ? kBack[k] : k)] = gas[from * 5 + k];
  }
}

// A string, on three buffers that rotate.
__global__ void vibrate(float *next, const float *now, const float *before, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i > 0 && i < n - 1) next[i] = 2 * now[i] - before[i] + 0.4f * (now[i - 1] - 2 * now[i] + now[i + 1]);
}

// Each launch has other bounds, so only a graph takes this loop.
__global__ void eliminate(float *rows, int width, int pivot) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  if (x < width) rows[(pivot + 1) * width + x] -= 0.5f * rows[pivot * width + width - 1 - x];
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  const int width = options.integer("width", 700), height = options.integer("height", 500);
  const int steps = options.integer("steps", 200), cells = width * height;
  Results results;
  const auto field = [&](int count) { return results.keep(upload(random.floats(count, 0, 1)), count); };
  float *level = field(cells), *u = field(cells), *v = field(cells), *walls = field(cells), *rows = field(cells);
  float *gas = field(5 * cells), *moved = field(5 * cells), *strings[3] = {field(cells), field(cells), field(cells)};
  float *gauge = field(1);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); rep++) {
    watch.start();
    int step = 0;
    while (step < steps) {
      flow(level, u, v, {width, height, 0.2f}, 0.1f * step);
      if (++step % 64 != 0) continue;
      CHECK(cudaMemcpy(gauge, level, sizeof(float), cudaMemcpyDeviceToDevice));
    }
    watch.stop();
  }
  watch.print();
  for (int step = 0; step < steps; step++) {
    scatter<<<(cells + 127) / 128, 128>>>(gas, cells);
    travel<<<(cells + 127) / 128, 128>>>(gas, moved, walls, width, height);
    CHECK(cudaGetLastError());
    std::swap(gas, moved);
  }
  for (int step = 0; step < steps; step++)
    vibrate<<<(cells + 255) / 256, 256>>>(strings[(step + 2) % 3], strings[(step + 1) % 3], strings[step % 3], cells);
  for (int pivot = 0; pivot + 1 < height; pivot++) eliminate<<<(width + 63) / 64, 64>>>(rows, width, pivot);
  results.save(options);
}
