// Medians by insertion and by selection, and the covariance of an image's columns, with a thread for each row of it.
#include "buffers.h"

__device__ int clampTo(int at, int extent) { return min(max(at, 0), extent - 1); }

__global__ void despeckle(const float *in, float *out, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float window[9];
  int count = 0;
  for (int v = y - 1; v <= y + 1; v++)
    for (int u = x - 1; u <= x + 1; u++)
      if (u >= 0 && u < width && v >= 0 && v < height) window[count++] = in[v * width + u];
  for (int i = 1; i < count; i++) {
    float key = window[i];
    int j = i - 1;
    for (; j >= 0 && window[j] > key; j--) window[j + 1] = window[j];
    window[j + 1] = key;
  }
  out[y * width + x] = window[count / 2];
}

__global__ void wideMedian(const unsigned char *in, float *out, int width, int height, int radius) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  unsigned char window[49];
  int side = 2 * radius + 1, count = side * side;
  for (int j = 0; j < side; j++)
    for (int i = 0; i < side; i++)
      window[j * side + i] = in[clampTo(y + j - radius, height) * width + clampTo(x + i - radius, width)];
  for (int i = 0; i <= count / 2; i++) {
    int least = i;
    for (int j = i + 1; j < count; j++)
      if (window[j] < window[least]) least = j;
    unsigned char held = window[i];
    window[i] = window[least];
    window[least] = held;
  }
  out[y * width + x] = window[count / 2];
}

__global__ void covariance(const float *data, float *matrix, int width, int rows) {
  int first = blockIdx.x * blockDim.x + threadIdx.x;
  if (first >= width) return;
  for (int second = first; second < width; second++) {
    matrix[first * width + second] = 0;
    for (int row = 0; row < rows; row++)
      matrix[first * width + second] += data[row * width + first] * data[row * width + second];
    matrix[second * width + first] = matrix[first * width + second];
  }
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int width = options.integer("width", 2048), height = options.integer("height", 2048), n = width * height;
  std::vector<float> samples = random.floats(n, -1, 1);
  for (int i = 0; options.integer("special", 0) && i < n; i += 3) samples[i] = i % 7 == 0 ? NAN : i % 2 ? -0.0f : 0.0f;
  float *noisy = upload(samples), *clean = results.zeros<float>(n), *smooth = results.zeros<float>(n);
  float *matrix = results.zeros<float>(width * width);
  unsigned char *image = upload(random.image(width, height, 1));
  dim3 block(16, 16), grid((width + 15) / 16, (height + 15) / 16);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    despeckle<<<grid, block>>>(noisy, clean, width, height);
    wideMedian<<<grid, block>>>(image, smooth, width, height, options.integer("radius", 2));
    covariance<<<(width + 63) / 64, 64>>>(smooth, matrix, width, min(height, 300));
    watch.stop();
  }
  watch.print();
  results.save(options);
}
