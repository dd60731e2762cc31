#include "filters.h"
#include "pixels.cuh"

__global__ void boxFilter(const unsigned char *in, unsigned char *out, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  int sum = 0;
  for (int dy = -2; dy <= 2; dy++)
    for (int dx = -2; dx <= 2; dx++) sum += pixelAt(in, x + dx, y + dy, width, height);
  out[y * width + x] = sum / 25;
}

void smooth(const unsigned char *in, unsigned char *out, int width, int height) {
  boxFilter<<<gridFor(width, height), dim3(16, 16)>>>(in, out, width, height);
}
