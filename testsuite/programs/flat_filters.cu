// Byte filters in the style of old C: flat indices, counters declared at the top, unsigned arithmetic.
#include "buffers.h"

typedef unsigned char uchar;
#define NTHREADS 128
#define iDivUp(a, b) (((a) % (b) != 0) ? ((a) / (b) + 1) : ((a) / (b)))

/* The border has a branch of its own. */
__global__ void erode(uchar *in, uchar *out, int cols, int rows) {
  int id, x, y, i, j;
  uchar least;
  id = blockIdx.x * NTHREADS + threadIdx.x;
  if (id >= cols * rows) return;
  y = id / cols;
  x = id - y * cols;
  if (x == 0 || y == 0 || x == cols - 1 || y == rows - 1) {
    out[id] = in[id];
  } else {
    least = 255;
    for (i = -1; i <= 1; i++)
      for (j = -1; j <= 1; j++)
        if (in[id + i * cols + j] < least) least = in[id + i * cols + j];
    out[id] = least;
  }
}

/* Only the flat index is tested, by wrap-around, so taps cross from one row into the next. */
__global__ void emboss(const uchar *in, uchar *out, unsigned cols, unsigned size) {
  unsigned id = __umul24(blockIdx.x, blockDim.x) + threadIdx.x;
  if (id < size) {
    unsigned before = id - cols - 1, after = id + cols + 1;
    int v = 128;
    if (before < size) v -= in[before];
    if (after < size) v += in[after];
    out[id] = v < 0 ? 0 : v > 255 ? 255 : v;
  }
}

/* One loop walks the whole window. */
__global__ void average(const uchar *in, uchar *out, int cols, int rows, int side) {
  size_t id = (size_t)blockDim.x * blockIdx.x + threadIdx.x;
  int x = id % cols, y = id / cols;
  int k, ox = -side / 2, oy = -side / 2, total = 0;
  if (y >= rows) return;
  for (k = 0; k < side * side; k++) {
    if (x + ox >= 0 && x + ox < cols && y + oy >= 0 && y + oy < rows) total += in[(y + oy) * cols + x + ox];
    if (++ox > side / 2) {
      ox = -side / 2;
      oy++;
    }
  }
  out[id] = total / (side * side);
}

/* The block number is flattened from a two-dimensional grid. */
__global__ void posterize(uchar *image, long size, int step) {
  long id = (blockIdx.y * gridDim.x + blockIdx.x) * (long)blockDim.x + threadIdx.x;
  if (id < size) image[id] -= image[id] % step;
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int cols = options.integer("width", 5120), rows = options.integer("height", 4096), side = options.integer("side", 3);
  int size = cols * rows, blocks = iDivUp(size, NTHREADS);
  uchar *in = upload(random.image(cols, rows, 1));
  uchar *eroded = results.zeros<uchar>(size), *embossed = results.zeros<uchar>(size), *mean = results.zeros<uchar>(size);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    erode<<<blocks, NTHREADS>>>(in, eroded, cols, rows);
    emboss<<<blocks, NTHREADS>>>(in, embossed, cols, size);
    average<<<blocks, NTHREADS>>>(in, mean, cols, rows, side);
    posterize<<<dim3(iDivUp(blocks, 4), 4), NTHREADS>>>(mean, size, 12);
    watch.stop();
  }
  watch.print();
  results.save(options);
}
