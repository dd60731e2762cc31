#pragma once

__device__ inline int pixelAt(const unsigned char *image, int x, int y, int width, int height) {
  return image[min(max(y, 0), height - 1) * width + min(max(x, 0), width - 1)];
}

inline dim3 gridFor(int width, int height) { return dim3((width + 15) / 16, (height + 15) / 16); }
