// Convolutions whose masks are in constant memory, with bounds from macros and templates, and a padded input.
#include "buffers.h"

#define MASK_WIDTH 5
#define TILE 16

__constant__ float c_taps[MASK_WIDTH];
__constant__ float c_mask[3][3] = {{1, 2, 1}, {0, 0.5f, 0}, {-1, -2, -1}};
__device__ float d_bias;

__global__ void convolveRows(float *__restrict__ P, const float *__restrict__ N, int width, int height) {
  int Col = blockIdx.x * TILE + threadIdx.x;
  int Row = blockIdx.y * TILE + threadIdx.y;
  float Pvalue = 0;
  int start = Col - (MASK_WIDTH / 2);
  if (Row < height && Col < width) {
    for (int j = 0; j < MASK_WIDTH; j++)
      if (start + j >= 0 && start + j < width) Pvalue += N[Row * width + start + j] * c_taps[j];
    P[Row * width + Col] = Pvalue;
  }
}

template <int R>
__global__ void convolveColumns(float *P, const float *N, int width, int height) {
  int Col = blockIdx.x * TILE + threadIdx.x;
  int Row = blockIdx.y * TILE + threadIdx.y;
  if (Row >= height || Col >= width) return;
  float Pvalue = d_bias;
#pragma unroll
  for (int k = -R; k <= R; k++) {
    int r = Row + k;
    Pvalue += c_taps[R - k] * ((r >= 0 && r < height) ? N[r * width + Col] : 0.f);
  }
  P[Row * width + Col] = Pvalue;
}

// The input has a frame of one pixel, so there is no border test.
__global__ void convolvePadded(float *P, const float *N, int width, int height) {
  int Col = blockIdx.x * blockDim.x + threadIdx.x;
  int Row = blockIdx.y * blockDim.y + threadIdx.y;
  if (Row >= height || Col >= width) return;
  N += Row * (width + 2) + Col;
  P[Row * width + Col] = 0;
  for (int i = 0; i != 3; ++i, N += width + 2)
    for (int j = 0; j != 3; ++j) P[Row * width + Col] += c_mask[i][j] * N[j];
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int width = options.integer("width", 4096), height = options.integer("height", 4096);
  size_t count = (size_t)width * height;
  float *image = upload(random.floats((size_t)(width + 2) * (height + 2), 0, 1));
  float *rows = results.zeros<float>(count), *both = results.zeros<float>(count), *edges = results.zeros<float>(count);
  float bias = options.real("bias", 0);
  CHECK(cudaMemcpyToSymbol(c_taps, random.floats(MASK_WIDTH, -1, 1).data(), sizeof c_taps));
  CHECK(cudaMemcpyToSymbol(d_bias, &bias, sizeof bias));
  dim3 dimBlock(TILE, TILE, 1);
  dim3 dimGrid(ceil((float)width / TILE), ceil((float)height / TILE), 1);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    convolveRows<<<dimGrid, dimBlock>>>(rows, image, width, height);
    convolveColumns<MASK_WIDTH / 2><<<dimGrid, dimBlock>>>(both, rows, width, height);
    convolvePadded<<<dimGrid, dimBlock>>>(edges, image, width, height);
    watch.stop();
  }
  watch.print();
  results.save(options);
}
