#include "filters.h"
#include "pixels.cuh"

__global__ void sobel(const unsigned char *in, unsigned char *out, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  int across = 0, down = 0;
  for (int d = -1; d <= 1; d++) {
    int weight = d == 0 ? 2 : 1;
    across += weight * (pixelAt(in, x + 1, y + d, width, height) - pixelAt(in, x - 1, y + d, width, height));
    down += weight * (pixelAt(in, x + d, y + 1, width, height) - pixelAt(in, x + d, y - 1, width, height));
  }
  out[y * width + x] = min(abs(across) + abs(down), 255);
}

void findEdges(const unsigned char *in, unsigned char *out, int width, int height) {
  sobel<<<gridFor(width, height), dim3(16, 16)>>>(in, out, width, height);
}
