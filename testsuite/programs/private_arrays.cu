// Per-thread arrays and data-dependent control flow: a sort, a local mask, a table, a switch and an escape loop.
#include "buffers.h"

__device__ void insertionSort(unsigned char *values, int count) {
  for (int i = 1; i < count; i++) {
    unsigned char key = values[i];
    int j = i - 1;
    while (j >= 0 && values[j] > key) {
      values[j + 1] = values[j];
      j--;
    }
    values[j + 1] = key;
  }
}

__global__ void crossMedian(const unsigned char *in, unsigned char *out, int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x > 0 && y > 0 && x < w - 1 && y < h - 1) {
    int p = y * w + x;
    unsigned char window[5] = {in[p - w], in[p - 1], in[p], in[p + 1], in[p + w]};
    insertionSort(window, 5);
    out[p] = window[2];
  }
}

__global__ void prewitt(const unsigned char *in, unsigned char *out, int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  int mask[3][3] = {{-1, 0, 1}, {-1, 0, 1}, {-1, 0, 1}};
  if (x >= w - 2 || y >= h - 2) return;
  float gx = 0, gy = 0;
  for (int j = 0; j < 3; j++)
    for (int i = 0; i < 3; i++) {
      gx += mask[j][i] * in[(y + j) * w + x + i];
      gy += mask[i][j] * in[(y + j) * w + x + i];
    }
  out[(y + 1) * w + x + 1] = min(255, (int)sqrt(pow(gx, 2) + pow(gy, 2)));
}

__global__ void mosaic(const unsigned char *in, unsigned char *out, int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  const unsigned char levels[4] = {3, 70, 160, 250};
  unsigned char v = in[y * w + x];
  switch ((y & 1) << 1 | (x & 1)) {
    case 0: v = levels[v >> 6]; break;
    case 1:
    case 2: v = ~v; break;
    default: v ^= 0x55;
  }
  out[y * w + x] = v;
}

__global__ void escapeTime(unsigned char *out, int w, int h, int limit) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  float cr = 3.0f * x / w - 2, ci = 2.0f * y / h - 1, zr = 0, zi = 0;
  int n;
  for (n = 0; n < limit; n++) {
    if (zr * zr + zi * zi > 4) break;
    float t = zr * zr - zi * zi + cr;
    zi = 2 * zr * zi + ci;
    zr = t;
  }
  out[y * w + x] = n;
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int w = options.integer("width", 4096), h = options.integer("height", 4096);
  unsigned char *in = upload(random.image(w, h, 1)), *out[4];
  for (unsigned char *&buffer : out) buffer = results.zeros<unsigned char>((size_t)w * h);
  dim3 block(8, 8), grid((w + 7) / 8, (h + 7) / 8);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    crossMedian<<<grid, block>>>(in, out[0], w, h);
    prewitt<<<grid, block>>>(in, out[1], w, h);
    mosaic<<<grid, block>>>(in, out[2], w, h);
    escapeTime<<<grid, block>>>(out[3], w, h, options.integer("limit", 12));
    watch.stop();
  }
  watch.print();
  results.save(options);
}
