// A thread for each row of a matrix: a product with a vector, the largest element's place, and a sum of bytes.
#include "buffers.h"

__global__ void matVec(const float *matrix, const float *x, float *y, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  y[row] = 0;
  for (int j = 0; j < cols; j++) y[row] += matrix[row * cols + j] * x[j];
}

__global__ void argMax(const float *matrix, float *place, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  const float *values = matrix + (size_t)row * cols;
  float best = values[0];
  int at = 0;
  for (int j = 1; j < cols; j++) {
    if (values[j] > best) {
      best = values[j];
      at = j;
    }
  }
  place[row] = at;
}

__global__ void correlate(const unsigned char *bytes, float *score, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int sum = 0;
  for (int j = 0; j < cols; j++) sum += bytes[row * cols + j] * bytes[j];
  score[row] = sum / (cols * 65025.0f);
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int rows = options.integer("rows", 8192), cols = options.integer("cols", 2048);
  float *matrix = upload(random.floats((size_t)rows * cols, -1, 1)), *x = upload(random.floats(cols, -1, 1));
  unsigned char *bytes = upload(random.image(cols, rows, 1));
  float *y = results.zeros<float>(rows), *place = results.zeros<float>(rows), *score = results.zeros<float>(rows);
  int blocks = (rows + 127) / 128;

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    matVec<<<blocks, 128>>>(matrix, x, y, rows, cols);
    argMax<<<blocks, 128>>>(matrix, place, rows, cols);
    correlate<<<blocks, 128>>>(bytes, score, rows, cols);
    watch.stop();
  }
  watch.print();
  results.save(options);
}
