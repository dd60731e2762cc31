// Atomics into arrays that are too large for shared memory, with keys that come in runs.
#include "buffers.h"

__global__ void sumSegments(const int *segment, const int *value, int *total, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&total[segment[i]], value[i]);
}

__global__ void highestOfSegments(const int *segment, const int *value, int *highest, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
    if (value[i] % 7 != 0) atomicMax(highest + segment[i], value[i]);
}

__global__ void sumRows(const int *value, unsigned long long *total, int rows, int columns) {
  int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < rows && column < columns) atomicAdd(&total[row], (unsigned long long)value[row * columns + column] << 20);
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int rows = options.integer("rows", 1 << 17), columns = options.integer("columns", 128), n = rows * columns;
  std::vector<int> keys(n), values(n);
  int segments = 1;
  for (int i = 0; i < n; ++i) {
    keys[i] = segments - 1;
    values[i] = random.next() % 1000;
    segments += random.next() % 24 == 0;
  }
  int *segment = upload(keys), *value = upload(values);
  int *total = results.zeros<int>(segments), *highest = results.zeros<int>(segments);
  unsigned long long *ofRows = results.zeros<unsigned long long>(rows);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    sumSegments<<<(n + 255) / 256, 256>>>(segment, value, total, n);
    highestOfSegments<<<n / 1024 + 1, 256>>>(segment, value, highest, n);
    sumRows<<<dim3((columns + 15) / 16, (rows + 15) / 16), dim3(16, 16)>>>(value, ofRows, rows, columns);
    watch.stop();
  }
  watch.print();
  results.save(options);
}
