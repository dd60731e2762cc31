// Three-dimensional grids: z on the grid, z in a loop, and all three axes out of one flat index.
#include "buffers.h"

#define IDX(i, j, k) ((i) + nx * ((j) + ny * (k)))

struct Extent {
  int nx, ny, nz;
};

__global__ void jacobi(const float *u, float *next, int nx, int ny, int nz) {
  int i = 1 + threadIdx.x + blockIdx.x * blockDim.x;
  int j = 1 + threadIdx.y + blockIdx.y * blockDim.y;
  int k = 1 + blockIdx.z;
  if (i < nx - 1 && j < ny - 1 && k < nz - 1)
    next[IDX(i, j, k)] = (u[IDX(i - 1, j, k)] + u[IDX(i + 1, j, k)] + u[IDX(i, j - 1, k)] + u[IDX(i, j + 1, k)] +
                          u[IDX(i, j, k - 1)] + u[IDX(i, j, k + 1)]) / 6.0f;
}

__global__ void integrateDepth(const float *u, float *sums, Extent extent) {
  int i = threadIdx.x + blockIdx.x * blockDim.x;
  int j = threadIdx.y + blockIdx.y * blockDim.y;
  if (i >= extent.nx || j >= extent.ny) return;
  int at = i + j * extent.nx;
  float running = 0;
  for (int k = 0; k < extent.nz; k++, at += extent.nx * extent.ny) sums[at] = running += u[at];
}

__global__ void swapAxes(const float *u, float *out, int nx, int ny, int nz) {
  int id = blockIdx.x * blockDim.x + threadIdx.x;
  int i = id % nx, j = (id / nx) % ny, k = id / (nx * ny);
  if (k < nz) out[i + nx * (k + nz * j)] = u[id];
}

// Thread x runs along the slowest axis.
__global__ void taper(float *u, int3 size) {
  unsigned k = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned j = blockIdx.y * blockDim.y + threadIdx.y;
  unsigned i = blockIdx.z * blockDim.z + threadIdx.z;
  if (i < size.x && j < size.y && k < size.z) u[(k * size.y + j) * size.x + i] *= 1.0f / (1 + i + 2 * j + 3 * k);
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int nx = options.integer("nx", 256), ny = options.integer("ny", 256), nz = options.integer("nz", 192);
  int count = nx * ny * nz;
  std::vector<float> initial = random.floats(count, 0, 1);
  float *u = results.keep(upload(initial), count), *next = upload(initial);
  float *sums = results.zeros<float>(count), *swapped = results.zeros<float>(count);
  dim3 block(16, 8), plane((nx + 15) / 16, (ny + 7) / 8);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    for (int step = 0; step < 2; step++) {
      jacobi<<<dim3(plane.x, plane.y, nz), block>>>(u, next, nx, ny, nz);
      CHECK(cudaMemcpy(u, next, count * sizeof(float), cudaMemcpyDeviceToDevice));
    }
    integrateDepth<<<plane, block>>>(u, sums, {nx, ny, nz});
    swapAxes<<<count / 256 + 1, 256>>>(u, swapped, nx, ny, nz);
    taper<<<dim3((nz + 7) / 8, (ny + 3) / 4, (nx + 3) / 4), dim3(8, 4, 4)>>>(sums, make_int3(nx, ny, nz));
    watch.stop();
  }
  watch.print();
  results.save(options);
}
