// Batches that go to the GPU and back, from a vector into a new[] array, through a mask of ints and a kernel that makes
// several passes over each row. With chain=1 a batch's result is the next one's input. The time includes the copies.
#include "workload.h"

__global__ void mark(const float *in, int *marks, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) marks[i] = in[i] > 0.25f ? 1 : in[i] < -0.25f ? -1 : 0;
}

__global__ void weigh(const float *in, const int *marks, float *out, int rows, int cols, int n) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  for (int j = 0; j < cols; j++) out[row * cols + j] = in[row * cols + j] * 0.5f;
  float carried = 0;
  for (int j = 0; j < cols; j++) {
    carried = 0.5f * carried + marks[min(row * cols + j, n - 1)];
    out[row * cols + j] += 0.25f * carried;
  }
}

static void release(float *buffer) { delete[] buffer; }

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  int rows = options.integer("rows", 65536), cols = options.integer("cols", 16), batches = options.integer("batches", 16);
  int n = rows * cols;
  size_t total = (size_t)n * (batches + 1);
  std::vector<float> input = random.floats(total, -1, 1);
  float *output = new float[total]();
  float *target = options.integer("chain", 0) ? input.data() + n : output;
  float *d_in, *d_out;
  int *d_marks;
  CHECK(cudaMalloc(&d_in, n * sizeof(float)));
  CHECK(cudaMalloc(&d_out, n * sizeof(float)));
  CHECK(cudaMalloc(&d_marks, n * sizeof(int)));

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    for (size_t b = 0; b < batches; b++) {
      CHECK(cudaMemcpy(d_in, &input[b * n], n * sizeof(float), cudaMemcpyHostToDevice));
      mark<<<(n + 255) / 256, 256>>>(d_in, d_marks, n);
      weigh<<<(rows + 63) / 64, 64>>>(d_in, d_marks, d_out, rows, cols, n);
      CHECK(cudaDeviceSynchronize());
      CHECK(cudaMemcpy(target + b * n, d_out, n * sizeof(float), cudaMemcpyDeviceToHost));
    }
    watch.stop();
  }
  watch.print();
  saveHost(options, target, (size_t)n * batches * sizeof(float));
  release(output);
}
