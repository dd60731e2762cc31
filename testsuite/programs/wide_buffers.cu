// Intermediate buffers whose types are wider than their values: labels in ints, and whole numbers in floats.
#include "buffers.h"

__global__ void label(const unsigned char *image, int *labels, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  int sum = 0;
  for (int d = -2; d <= 2; d++) sum += image[y * width + min(max(x + d, 0), width - 1)];
  if (sum > 700)
    labels[y * width + x] = 2;
  else
    labels[y * width + x] = sum > 300;
}

__global__ void agreement(const int *labels, float *out, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  int same = 0;
  for (int row = y - 3; row <= y + 3; row++)
    for (int col = x - 3; col <= x + 3; col++)
      if (row >= 0 && row < height && col >= 0 && col < width) same += labels[row * width + col] == labels[y * width + x];
  out[y * width + x] = same / 49.0f;
}

__global__ void difference(const unsigned char *signal, float *slope, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) slope[i] = signal[min(i + 1, n - 1)] - signal[max(i - 1, 0)];
}

__global__ void decay(const float *slope, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int k = 0; k < 64; k++)
    if (i - k >= 0) sum = sum * 0.9f + slope[i - k];
  out[i] = sum;
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int width = options.integer("width", 4096), height = options.integer("height", 4096), n = width * height;
  unsigned char *image = upload(random.image(width, height, 1));
  float *agreed = results.zeros<float>(n), *decayed = results.zeros<float>(n);
  int *d_labels;
  float *d_slope;
  CHECK(cudaMalloc(&d_labels, n * sizeof(int)));
  CHECK(cudaMalloc(&d_slope, n * sizeof(float)));
  dim3 block(16, 16), grid((width + 15) / 16, (height + 15) / 16);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    label<<<grid, block>>>(image, d_labels, width, height);
    agreement<<<grid, block>>>(d_labels, agreed, width, height);
    difference<<<(n + 255) / 256, 256>>>(image, d_slope, n);
    decay<<<(n + 255) / 256, 256>>>(d_slope, decayed, n);
    watch.stop();
  }
  watch.print();
  results.save(options);
}
