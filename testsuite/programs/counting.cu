// Integer work with atomics, flags and indirect indices.
#include "buffers.h"

__global__ void life(const char *cells, char *next, int width, int height, int *changed) {
  unsigned size = width * height;
  for (unsigned id = blockIdx.x * blockDim.x + threadIdx.x; id < size; id += blockDim.x * gridDim.x) {
    unsigned x = id % width, y = id - x;
    unsigned left = (x + width - 1) % width, right = (x + 1) % width;
    unsigned up = (y + size - width) % size, down = (y + width) % size;
    int alive = cells[left + up] + cells[x + up] + cells[right + up] + cells[left + y] + cells[right + y] +
                cells[left + down] + cells[x + down] + cells[right + down];
    next[id] = alive == 3 || (alive == 2 && cells[id]);
    if (next[id] != cells[id]) *changed = 1;
  }
}

__global__ void boundingBox(const char *cells, int width, int height, int *box) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height || !cells[y * width + x]) return;
  atomicMax(&box[0], x);
  atomicMax(box + 1, y);
  atomicAdd(box + 2, 1);
}

__global__ void sharedHistogram(const unsigned char *buffer, long size, unsigned int *histo) {
  __shared__ unsigned int temp[256];
  temp[threadIdx.x] = 0;
  __syncthreads();
  for (long i = threadIdx.x + blockIdx.x * blockDim.x; i < size; i += blockDim.x * gridDim.x)
    atomicAdd(&temp[buffer[i]], 1);
  __syncthreads();
  atomicAdd(&(histo[threadIdx.x]), temp[threadIdx.x]);
}

__global__ void lookUp(const unsigned char *buffer, const unsigned int *histo, short *out, int size) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) out[i] = histo[buffer[i]] * 2654435761u >> 20;
}

__global__ void mismatches(const char *cells, const char *next, int *differing, int rows) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int count = 0;
  for (int k = 0; k < 16; k++)
    if (cells[row * 16 + k] != next[row * 16 + k]) count++;
  differing[row] = count;
}

__global__ void aliveByBand(const char *cells, int width, int height, int *alive) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  if (x >= width) return;
  for (int y = blockIdx.y; y < height; y += gridDim.y)
    if (cells[y * width + x]) atomicAdd(&alive[x / 4], 1);
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int width = options.integer("width", 4096), height = options.integer("height", 4096), size = width * height;
  std::vector<char> board(size);
  for (char &cell : board) cell = random.next() % 3 == 0;
  char *cells = upload(board), *next = results.zeros<char>(size);
  unsigned char *image = upload(random.image(width, height, 1));
  int *changed = results.zeros<int>(1), *box = results.zeros<int>(3);
  unsigned int *histo = results.zeros<unsigned int>(256);
  int *differing = results.zeros<int>(size / 16 + 1);
  int *alive = results.zeros<int>(width / 4 + 1);
  short *looked = results.zeros<short>(size);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    life<<<size / 512 + 1, 128>>>(cells, next, width, height, changed);
    boundingBox<<<dim3((width + 31) / 32, (height + 31) / 32), dim3(32, 32)>>>(next, width, height, box);
    sharedHistogram<<<size / 2048 + 1, 256>>>(image, size, histo);
    lookUp<<<(size + 255) / 256, 256>>>(image, histo, looked, size);
    mismatches<<<size / 16 / 64 + 1, 64>>>(cells, next, differing, size / 16);
    aliveByBand<<<dim3((width + 63) / 64, 8), 64>>>(next, width, height, alive);
    watch.stop();
  }
  watch.print();
  results.save(options);
}
