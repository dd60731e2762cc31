// Kernels whose exchanges cannot be forwarded away: rows in series, tiny blocks, tiles in a loop, and a turned block.
#include "buffers.h"

__device__ float sumOfBlock(float value) {
  __shared__ float partial[128];
  partial[threadIdx.x] = value;
  for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
    __syncthreads();
    if (threadIdx.x < gap) partial[threadIdx.x] += partial[threadIdx.x + gap];
  }
  __syncthreads();
  return partial[0];
}

__global__ void centreRows(const float *in, float *out, int cols) {
  int row = blockIdx.x;
  float sum = 0;
  for (int c = threadIdx.x; c < cols; c += blockDim.x) sum += in[row * cols + c];
  float mean = sumOfBlock(sum) / cols;
  for (int c = threadIdx.x; c < cols; c += blockDim.x) out[row * cols + c] = in[row * cols + c] - mean;
}

__global__ void spreadOfRows(const float *centred, float *spread, int cols) {
  const float *row = centred + (size_t)blockIdx.x * cols;
  float sum = 0;
  for (int c = threadIdx.x; c < cols; c += blockDim.x) sum += fabsf(row[cols - 1 - c]);
  sum = sumOfBlock(sum);
  if (threadIdx.x == 0) spread[blockIdx.x] = sum / cols;
}

// Sorts each 16 values by swaps of neighbours.
__global__ void sortSixteens(const float *in, float *out) {
  __shared__ float keys[16];
  int t = threadIdx.x;
  keys[t] = in[blockIdx.x * 16 + t];
  for (int round = 0; round < 16; round++) {
    __syncthreads();
    if (t % 2 == round % 2 && t < 15 && keys[t] > keys[t + 1]) {
      float larger = keys[t];
      keys[t] = keys[t + 1];
      keys[t + 1] = larger;
    }
  }
  __syncthreads();
  out[blockIdx.x * 16 + t] = keys[t];
}

// Running totals along the rows, 16 columns at a time. threadIdx.x goes down the rows.
__global__ void runningTotals(const float *in, float *out, int rows, int cols) {
  __shared__ float tile[16][17];
  int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.x * 16 + tx;
  float carried = 0;
  for (int first = 0; first < cols; first += 16) {
    tile[tx][ty] = row < rows && first + ty < cols ? in[row * cols + first + ty] : 0;
    __syncthreads();
    if (ty % 4 == 0) tile[tx][ty] += (tile[tx][ty + 1] + tile[tx][ty + 2]) + tile[tx][ty + 3];
    __syncthreads();
    carried += tile[tx][ty / 4 * 4];
    if (row < rows && first + ty < cols) out[row * cols + first + ty] = carried;
    __syncthreads();
  }
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int rows = options.integer("rows", 16384), cols = options.integer("cols", 1024);
  size_t count = (size_t)rows * cols;
  float *in = upload(random.floats(count + 16, -1, 1));
  float *centred = results.zeros<float>(count), *spread = results.zeros<float>(rows);
  float *sorted = results.zeros<float>(count + 16), *totals = results.zeros<float>(count);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    centreRows<<<rows, 128>>>(in, centred, cols);
    spreadOfRows<<<rows, 128>>>(centred, spread, cols);
    sortSixteens<<<count / 16 + 1, 16>>>(in, sorted);
    runningTotals<<<(rows + 15) / 16, dim3(16, 16)>>>(in, totals, rows, cols);
    watch.stop();
  }
  watch.print();
  results.save(options);
}
