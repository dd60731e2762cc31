// Sums of products in each type that tensor cores take: transposed, batched, with epilogues, and as a convolution.
#include "buffers.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define POINT(across, down, width, height)                                                                             \
  int across = blockIdx.x * blockDim.x + threadIdx.x, down = blockIdx.y * blockDim.y + threadIdx.y;                    \
  if (across >= width || down >= height) return

__global__ void quantized(const unsigned char *input, const signed char *weights, float *out, int m, int n, int k) {
  POINT(j, i, n, m);
  int sum = 7;
  for (int p = 0; p < k; p++) sum += input[i * k + p] * weights[p * n + j];
  out[i * n + j] = sum % 1000 / 100.0f;
}

__global__ void halves(const __half *a, const __half *b, float *c, int m, int n, int k) {
  POINT(j, i, n, m);
  float sum = 0;
  for (int p = 0; p < k; p++) sum += __half2float(a[i * k + p]) * __half2float(b[p * n + j]);
  c[i * n + j] = fmaxf(sum, 0);
}

// The first is stored by columns, and the second is transposed.
__global__ void turned(const __nv_bfloat16 *a, const __nv_bfloat16 *b, float *c, int m, int n, int k) {
  POINT(i, j, m, n);
  float sum = 0;
  for (size_t p = 0; p < k; p++) sum += (float)a[p * m + i] * (float)b[j * k + p];
  c[i * n + j] = 0.5f * c[i * n + j] + 2 * sum;
}

__global__ void batched(const double *a, const double *b, float *c, int m, int n, int k) {
  POINT(j, i, n, m);
  a += (size_t)blockIdx.z * m * k;
  double sum = 0;
  for (int p = 0; p < k; p++) sum += a[i * k + p] * b[(blockIdx.z * k + p) * n + j];
  c[(blockIdx.z * m + i) * n + j] = sum;
}

__global__ void convolve(const float *image, const float *filters, float *out, int width, int height, int channels,
                         int features) {
  int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at >= width * height * features) return;
  int x = at % width, y = at / width % height, feature = at / (width * height);
  float sum = 0;
  for (int c = 0; c < channels; c++)
    for (int dy = -1; dy <= 1; dy++)
      for (int dx = -1; dx <= 1; dx++)
        if (y + dy >= 0 && y + dy < height && x + dx >= 0 && x + dx < width)
          sum += image[(c * height + y + dy) * width + x + dx] * filters[(feature * channels + c) * 9 + dy * 3 + dx + 4];
  out[at] = sum;
}

template <typename T>
T *uploadAs(const std::vector<float> &values) {
  return upload(std::vector<T>(values.begin(), values.end()));
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int m = options.integer("m", 2048), n = options.integer("n", 2048), k = options.integer("k", 1024);
  int side = options.integer("side", 128), channels = options.integer("channels", 64), features = n / 2 + 1;
  std::vector<float> a = random.floats((size_t)2 * m * k, -1, 1), b = random.floats((size_t)2 * k * n, -1, 1);
  auto *input = uploadAs<unsigned char>(random.floats((size_t)m * k, 0, 255));
  auto *weights = uploadAs<signed char>(random.floats((size_t)k * n, -128, 127));
  auto *halfA = uploadAs<__half>(a), *halfB = uploadAs<__half>(b);
  auto *brainA = uploadAs<__nv_bfloat16>(a), *brainB = uploadAs<__nv_bfloat16>(b);
  double *wideA = uploadAs<double>(a), *wideB = uploadAs<double>(b);
  float *image = upload(random.floats((size_t)channels * side * side, -1, 1));
  float *filters = upload(random.floats((size_t)features * channels * 9, -1, 1));
  size_t count = (size_t)m * n, outputs = (size_t)features * side * side;
  float *first = results.zeros<float>(count), *second = results.zeros<float>(count);
  float *both = results.zeros<float>(2 * count), *maps = results.zeros<float>(outputs);
  float *third = results.keep(upload(random.floats(count, -1, 1)), count);
  dim3 block(16, 16), grid((n + 15) / 16, (m + 15) / 16);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    quantized<<<grid, block>>>(input, weights, first, m, n, k);
    halves<<<grid, block>>>(halfA, halfB, second, m, n, k);
    turned<<<dim3(grid.y, grid.x), block>>>(brainA, brainB, third, m, n, k);
    batched<<<dim3(grid.x, grid.y, 2), block>>>(wideA, wideB, both, m, n, k);
    convolve<<<(outputs + 255) / 256, 256>>>(image, filters, maps, side, side, channels, features);
    watch.stop();
  }
  watch.print();
  results.save(options);
}
