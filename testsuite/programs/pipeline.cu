// Several short chains of launches, with what programs put between them: checks, waits, a memset, a swap and a macro.
#include <utility>

#include "buffers.h"

#define LAUNCH(kernel, grid, block, ...)  \
  do {                                    \
    kernel<<<grid, block>>>(__VA_ARGS__); \
    CHECK(cudaGetLastError());            \
  } while (0)

struct Scratch {
  float *gray, *soft, *energy;
};

__global__ void toGray(const unsigned char *rgb, float *gray, int pixels);
__global__ void soften(const float *in, float *out, int width, int height);
__global__ void ridge(const float *in, float *out, int width, int height);

__global__ void squares(const float *in, float *out, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) out[i] = in[i] * in[i];
}

__global__ void largestOfBlock(const float *in, float *partial, int n) {
  extern __shared__ float values[];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  values[threadIdx.x] = i < n ? in[i] : 0.0f;
  __syncthreads();
  for (int step = blockDim.x / 2; step > 0; step /= 2) {
    if (threadIdx.x < step) values[threadIdx.x] = fmaxf(values[threadIdx.x], values[threadIdx.x + step]);
    __syncthreads();
  }
  if (threadIdx.x == 0) partial[blockIdx.x] = values[0];
}

__global__ void fade(const float *in, float *out, float keep, size_t n) {
  size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] * keep + 0.25f;
}

__global__ void countAbove(const float *in, float level, int n, int *count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && in[i] > level) atomicAdd(count, 1);
}

static void waitAndCheck(const char *what) {
  cudaError_t status = cudaDeviceSynchronize();
  if (status != cudaSuccess) {
    fprintf(stderr, "%s: %s\n", what, cudaGetErrorString(status));
    exit(1);
  }
}

static void findRidges(const unsigned char *rgb, float *gray, float *soft, float *out, int width, int height) {
  toGray<<<(width * height + 127) / 128, 128>>>(rgb, gray, width * height);
  waitAndCheck("toGray");
  dim3 block(32, 4);
  dim3 grid((width + 31) / 32, (height + 3) / 4);
  soften<<<grid, block>>>(gray, soft, width, height);
  waitAndCheck("soften");
  ridge<<<grid, block>>>(soft, out, width, height);
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int width = options.integer("width", 4096), height = options.integer("height", 3072);
  int n = width * height, blocks = (n + 255) / 256;
  unsigned char *rgb = upload(random.image(width, height, 3));
  float *ridges = results.zeros<float>(n), *partial = results.zeros<float>(blocks);
  Scratch scratch;
  CHECK(cudaMalloc(&scratch.gray, n * sizeof(float)));
  CHECK(cudaMalloc(&scratch.soft, n * sizeof(float)));
  CHECK(cudaMalloc(&scratch.energy, n * sizeof(float)));
  float *d_now, *d_next;
  int *d_count;
  CHECK(cudaMalloc(&d_now, n * sizeof(float)));
  CHECK(cudaMalloc(&d_next, n * sizeof(float)));
  CHECK(cudaMalloc(&d_count, sizeof(int)));
  CHECK(cudaMemcpy(d_now, random.floats(n, 0, 1).data(), n * sizeof(float), cudaMemcpyHostToDevice));
  int count = 0;

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    findRidges(rgb, scratch.gray, scratch.soft, ridges, width, height);
    LAUNCH(squares, 64, 256, ridges, scratch.energy, n);
    largestOfBlock<<<blocks, 256, 256 * sizeof(float)>>>(scratch.energy, partial, n);
    for (int step = 0; step < 2; step++) {
      LAUNCH(fade, blocks, 256, d_now, d_next, 0.5f, n);
      std::swap(d_now, d_next);
      CHECK(cudaMemset(d_count, 0, sizeof(int)));
      LAUNCH(countAbove, blocks, 256, d_now, 0.5f, n, d_count);
    }
    watch.stop();
  }
  watch.print();
  CHECK(cudaMemcpy(&count, d_count, sizeof count, cudaMemcpyDeviceToHost));
  results.keep(upload(std::vector<float>{(float)count}), 1);
  results.keep(d_now, n);
  results.save(options);
  CHECK(cudaFree(scratch.gray));
}

__global__ void toGray(const unsigned char *rgb, float *gray, int pixels) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < pixels) gray[i] = (rgb[3 * i] + 2 * rgb[3 * i + 1] + rgb[3 * i + 2]) * 0.001f;
}

__global__ void soften(const float *in, float *out, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float left = x > 0 ? in[y * width + x - 1] : 0.0f, right = x < width - 1 ? in[y * width + x + 1] : 0.0f;
  out[y * width + x] = 0.5f * in[y * width + x] + 0.25f * (left + right);
}

__global__ void ridge(const float *in, float *out, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
  int at = y * width + x;
  out[at] = 4 * in[at] - in[at - 1] - in[at + 1] - in[at - width] - in[at + width];
}
