// Time stepping in double precision: swapped buffers, staggered fields, truncating grids and no guards.
#include "buffers.h"

const int BLOCK_X = 16, BLOCK_Y = 4;

// The oldest field is overwritten with the newest.
__global__ void leapfrog(double *old, const double *now, int nx, int ny, double c2) {
  int ix = threadIdx.x + BLOCK_X * blockIdx.x;
  int iy = threadIdx.y + BLOCK_Y * blockIdx.y;
  if (ix < 2 || ix > nx - 3 || iy < 1 || iy > ny - 2) return;
  int i = ix + iy * nx;
  double xx = (16 * (now[i - 1] + now[i + 1]) - now[i - 2] - now[i + 2] - 30 * now[i]) / 12;
  old[i] = 2 * now[i] - old[i] + c2 * (xx + now[i - nx] - 2 * now[i] + now[i + nx]);
}

// The row length comes from the grid.
__global__ void damp(double *field, double factor) {
  int x = threadIdx.x + blockIdx.x * blockDim.x;
  int y = threadIdx.y + blockIdx.y * blockDim.y;
  field[x + y * blockDim.x * gridDim.x] *= factor;
}

__global__ void curl(double *ex, double *ey, const double *hz, int nx, int ny) {
  int j = blockIdx.x * blockDim.x + threadIdx.x;
  int i = blockIdx.y * blockDim.y + threadIdx.y;
  if (i < ny && j < nx) {
    if (j > 0) ex[i * (nx + 1) + j] -= 0.5 * (hz[i * nx + j] - hz[i * nx + j - 1]);
    if (i == 0)
      ey[j] = 1;
    else
      ey[i * nx + j] -= 0.5 * (hz[i * nx + j] - hz[(i - 1) * nx + j]);
  }
}

// One thread per row copies within the buffer.
__global__ void reflectEdges(double *field, int nx, int ny) {
  int iy = blockIdx.x * blockDim.x + threadIdx.x;
  if (iy >= ny) return;
  field[iy * nx] = field[iy * nx + 1];
  field[iy * nx + nx - 1] = field[iy * nx + nx - 2];
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int nx = options.integer("nx", 3072), ny = options.integer("ny", 2048), steps = options.integer("steps", 3);
  size_t count = (size_t)nx * ny;
  std::vector<float> noise = random.floats(count, -1, 1);
  std::vector<double> initial(noise.begin(), noise.end());
  double *old = results.keep(upload(initial), count), *now = results.keep(upload(initial), count);
  double *ex = results.zeros<double>(count + ny), *ey = results.zeros<double>(count);
  dim3 block(BLOCK_X, BLOCK_Y), whole(nx / BLOCK_X, ny / BLOCK_Y), covering(whole.x + 1, whole.y + 1);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    for (int t = 0; t < steps; t++) {
      leapfrog<<<whole, block>>>(old, now, nx, ny, 0.2);
      reflectEdges<<<(ny + 31) / 32, 32>>>(old, nx, ny);
      std::swap(old, now);
    }
    for (int t = 0; t < 2; t++) damp<<<whole, block>>>(now, 0.99);
    curl<<<covering, block>>>(ex, ey, now, nx, ny);
    watch.stop();
  }
  watch.print();
  results.save(options);
}
