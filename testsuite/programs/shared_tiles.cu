// Kernels as the textbooks write them, with tiles, halos and scans in shared memory.
#include "buffers.h"

constexpr int TILE = 16, RADIUS = 2;

__global__ void multiplyTiled(const float *a, const float *b, float *c, int rows, int columns, int inner) {
  __shared__ float aTile[TILE][TILE], bTile[TILE][TILE];
  int tx = threadIdx.x, ty = threadIdx.y;
  int column = blockIdx.x * TILE + tx, row = blockIdx.y * TILE + ty;
  float sum = 0;
  for (int first = 0; first < inner; first += TILE) {
    aTile[ty][tx] = row < rows && first + tx < inner ? a[row * inner + first + tx] : 0.0f;
    bTile[ty][tx] = column < columns && first + ty < inner ? b[(first + ty) * columns + column] : 0.0f;
    __syncthreads();
    for (int k = 0; k < TILE; k++) sum += aTile[ty][k] * bTile[k][tx];
    __syncthreads();
  }
  if (row < rows && column < columns) c[row * columns + column] = sum;
}

__global__ void smoothTiled(const float *in, float *out, int width, int height) {
  extern __shared__ float patch[];
  const int side = blockDim.x + 2 * RADIUS;
  for (int j = threadIdx.y; j < side; j += blockDim.y) {
    for (int i = threadIdx.x; i < side; i += blockDim.x) {
      int x = min(max((int)(blockIdx.x * blockDim.x) + i - RADIUS, 0), width - 1);
      int y = min(max((int)(blockIdx.y * blockDim.y) + j - RADIUS, 0), height - 1);
      patch[j * side + i] = in[y * width + x];
    }
  }
  __syncthreads();
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float sum = 0;
  for (int j = 0; j <= 2 * RADIUS; j++)
    for (int i = 0; i <= 2 * RADIUS; i++) sum += patch[(threadIdx.y + j) * side + threadIdx.x + i];
  out[y * width + x] = sum / 25;
}

__global__ void turnTiled(const float *in, float *out, int width, int height) {
  __shared__ float tile[TILE][TILE];
  int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
  if (x < width && y < height) tile[threadIdx.y][threadIdx.x] = in[y * width + x];
  __syncthreads();
  int outX = blockIdx.y * TILE + threadIdx.x, outY = blockIdx.x * TILE + threadIdx.y;
  if (outX < height && outY < width) out[outY * height + outX] = tile[threadIdx.x][threadIdx.y];
}

// Counts the positive values of a row up to each column, 128 columns at a time.
__global__ void rankPositives(const float *in, float *ranks, int width) {
  __shared__ int counts[128];
  int carried = 0;
  for (int first = 0; first < width; first += blockDim.x) {
    int x = first + threadIdx.x;
    counts[threadIdx.x] = x < width && in[blockIdx.x * width + x] > 0;
    for (unsigned gap = 1; gap < blockDim.x; gap <<= 1) {
      __syncthreads();
      int before = threadIdx.x >= gap ? counts[threadIdx.x - gap] : 0;
      __syncthreads();
      counts[threadIdx.x] += before;
    }
    __syncthreads();
    if (x < width) ranks[blockIdx.x * width + x] = carried + counts[threadIdx.x];
    carried += counts[blockDim.x - 1];
    __syncthreads();
  }
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int width = options.integer("width", 4096), height = options.integer("height", 4096);
  int inner = options.integer("inner", 512);
  size_t count = (size_t)width * height;
  float *a = upload(random.floats((size_t)height * inner, -1, 1));
  float *b = upload(random.floats((size_t)inner * width, -1, 1));
  float *product = results.zeros<float>(count), *smooth = results.zeros<float>(count);
  float *turned = results.zeros<float>(count), *ranks = results.zeros<float>(count);
  dim3 block(TILE, TILE), grid((width + TILE - 1) / TILE, (height + TILE - 1) / TILE);
  size_t patchBytes = (TILE + 2 * RADIUS) * (TILE + 2 * RADIUS) * sizeof(float);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    multiplyTiled<<<grid, block>>>(a, b, product, height, width, inner);
    smoothTiled<<<grid, block, patchBytes>>>(product, smooth, width, height);
    turnTiled<<<grid, block>>>(smooth, turned, width, height);
    rankPositives<<<height, 128>>>(product, ranks, width);
    watch.stop();
  }
  watch.print();
  results.save(options);
}
