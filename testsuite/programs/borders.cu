// One window sum under five border rules, with the window spelled three ways.
#include "buffers.h"

#define RADIUS 1

__device__ int clampTo(int v, int lo, int hi) { return v < lo ? lo : (v > hi ? hi : v); }

__device__ int reflect(int i, int size) {
  if (i < 0) i = -i - 1;
  if (i >= size) i = 2 * size - i - 1;
  return i;
}

__global__ void clamped(float *dst, const float *src, int w, int h, int r) {
  const int col = threadIdx.x + blockDim.x * blockIdx.x;
  const int row = threadIdx.y + blockDim.y * blockIdx.y;
  if (col > w - 1 || row > h - 1) return;
  float acc = 0;
  for (int j = row - r; j <= row + r; ++j)
    for (int i = col - r; i <= col + r; ++i) acc += src[clampTo(i, 0, w - 1) + w * clampTo(j, 0, h - 1)];
  dst[col + w * row] = acc;
}

__global__ void wrapped(float *dst, const float *src, int w, int h) {
  int col = blockDim.x * blockIdx.x + threadIdx.x, row = blockDim.y * blockIdx.y + threadIdx.y;
  if (row < h)
    if (col < w) {
      float acc = 0;
      for (int j = -RADIUS; j < RADIUS + 1; j++)
        for (int i = -RADIUS; i < RADIUS + 1; i++) acc += src[((row + j + h) % h) * w + (col + i + w) % w];
      dst[row * w + col] = acc / 9;
    }
}

__global__ void mirrored(float *dst, const float *src, int w, int h) {
  int col = threadIdx.x + blockIdx.x * blockDim.x;
  int row = threadIdx.y + blockIdx.y * blockDim.y;
  if (!(col < w && row < h)) return;
  float acc = 0;
  for (int j = 0; j < 3; j++)
    for (int i = 0; i < 3; i++) acc += (i + 2 * j + 1) * src[reflect(row + j - 1, h) * w + reflect(col + i - 1, w)];
  dst[row * w + col] = acc;
}

__global__ void skipping(float *dst, const float *src, int w, int h, int side) {
  int col = threadIdx.x + blockIdx.x * blockDim.x;
  int row = threadIdx.y + blockIdx.y * blockDim.y;
  if (col >= w) return;
  if (row >= h) return;
  float acc = 0;
  int taps = 0;
  for (int j = 0; j < side; j++) {
    int y = row - side / 2 + j;
    if (y < 0 || y >= h) continue;
    for (int i = 0; i < side; i++) {
      int x = col - side / 2 + i;
      if (x > -1 && x < w) {
        acc += src[y * w + x];
        taps++;
      }
    }
  }
  dst[row * w + col] = acc / taps;
}

__global__ void centred(float *dst, const float *src, int w, int h) {
  int col = threadIdx.x + blockIdx.x * blockDim.x;
  int row = threadIdx.y + blockIdx.y * blockDim.y;
  if (col < w && row < h) {
    int c = col + row * w;
    int west = (col == 0) ? c : c - 1, east = (col == w - 1) ? c : c + 1;
    float north = row ? src[c - w] : src[c];
    float south = row + 1 < h ? src[c + w] : 0.0f;
    dst[c] = src[west] + src[east] + north + south - 4 * src[c];
  }
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int w = options.integer("width", 4096), h = options.integer("height", 3072), r = options.integer("radius", 1);
  size_t count = (size_t)w * h;
  float *src = upload(random.floats(count, -1, 1)), *dst[5];
  for (float *&buffer : dst) buffer = results.zeros<float>(count);
  dim3 threads(16, 16), blocks(w / 16 + 1, h / 16 + 1);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    clamped<<<blocks, threads>>>(dst[0], src, w, h, r);
    wrapped<<<blocks, threads>>>(dst[1], src, w, h);
    mirrored<<<blocks, threads>>>(dst[2], src, w, h);
    skipping<<<blocks, threads>>>(dst[3], src, w, h, 2 * r + 1);
    centred<<<blocks, threads>>>(dst[4], src, w, h);
    watch.stop();
  }
  watch.print();
  results.save(options);
}
