// Dense linear algebra that accumulates straight into global memory.
#include "buffers.h"

typedef float DATA_TYPE;
#define AT(matrix, i, j, ld) matrix[(i) * (ld) + (j)]

__global__ void gemm(int ni, int nj, int nk, DATA_TYPE alpha, DATA_TYPE beta, DATA_TYPE *a, DATA_TYPE *b, DATA_TYPE *c) {
  int j = blockIdx.x * blockDim.x + threadIdx.x;
  int i = blockIdx.y * blockDim.y + threadIdx.y;
  if ((i < ni) && (j < nj)) {
    AT(c, i, j, nj) *= beta;
    int k;
    for (k = 0; k < nk; k++) AT(c, i, j, nj) += alpha * AT(a, i, k, nk) * AT(b, k, j, nj);
  }
}

// The lower triangle only, with x on the rows.
__global__ void rankUpdate(int n, int m, const DATA_TYPE *a, DATA_TYPE *c) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int j = blockIdx.y * blockDim.y + threadIdx.y;
  if (i >= n || j > i) return;
  c[i * n + j] = 0.0;
  for (int k = 0; k < m; k++) c[i * n + j] = c[i * n + j] + a[i * m + k] * a[j * m + k];
}

__global__ void timesVector(int rows, int cols, DATA_TYPE *a, DATA_TYPE *x, DATA_TYPE *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows) {
    y[i] = 0;
    for (int j = 0; j < cols; j++) y[i] += a[i * cols + j] * x[j];
  }
}

__global__ void columnMeans(int rows, int cols, DATA_TYPE *a, DATA_TYPE *mean) {
  int j = blockIdx.x * blockDim.x + threadIdx.x;
  if (j < cols) {
    mean[j] = 0.0;
    int i = 0;
    do mean[j] += a[i * cols + j];
    while (++i < rows);
    mean[j] /= (DATA_TYPE)rows;
  }
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int ni = options.integer("m", 2048), nj = options.integer("n", 2048), nk = options.integer("k", 256);
  DATA_TYPE *a = upload(random.floats((size_t)ni * nk, -1, 1)), *b = upload(random.floats((size_t)nk * nj, -1, 1));
  DATA_TYPE *c = results.keep(upload(random.floats((size_t)ni * nj, -1, 1)), (size_t)ni * nj);
  DATA_TYPE *gram = results.zeros<DATA_TYPE>((size_t)ni * ni);
  DATA_TYPE *mean = results.zeros<DATA_TYPE>(nj), *y = results.zeros<DATA_TYPE>(ni);
  dim3 block(32, 8);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    gemm<<<dim3(ceil(nj / 32.f), ceil(ni / 8.f)), block>>>(ni, nj, nk, 1.5f, 0.5f, a, b, c);
    rankUpdate<<<dim3(ceil(ni / 32.f), ceil(ni / 8.f)), block>>>(ni, nk, a, gram);
    columnMeans<<<(nj + 255) / 256, 256>>>(ni, nj, c, mean);
    timesVector<<<(ni + 255) / 256, 256>>>(ni, nj, c, mean, y);
    watch.stop();
  }
  watch.print();
  results.save(options);
}
