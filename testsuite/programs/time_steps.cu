// Loops that swap two buffers: a fixed edge with a source term, clamped neighbours in a volume, and a window of bytes.
#include "buffers.h"

__global__ void relax(const float *u, float *next, const float *source, int nx, int ny) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
  if (i < 1 || j < 1 || i >= nx - 1 || j >= ny - 1) return;
  size_t at = (size_t)j * nx + i;
  next[at] = 0.25f * (u[at - 1] + u[at + 1] + u[at - nx] + u[at + nx] - 0.01f * source[at]);
}

__global__ void diffuse(float *out, const float *in, int nx, int ny, int nz, float k) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z;
  if (x >= nx || y >= ny) return;
  int c = x + nx * (y + ny * z);
  int w = x == 0 ? c : c - 1, e = x == nx - 1 ? c : c + 1;
  int n = y == 0 ? c : c - nx, s = y == ny - 1 ? c : c + nx;
  int b = z == 0 ? c : c - nx * ny, t = z == nz - 1 ? c : c + nx * ny;
  out[c] = (1 - 6 * k) * in[c] + k * (in[w] + in[e] + in[n] + in[s] + in[b] + in[t]);
}

__global__ void evolve(const unsigned char *cells, unsigned char *next, int width, int height) {
  int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (col >= width || row >= height) return;
  int alive = 0;
  for (int dr = -1; dr <= 1; dr++)
    for (int dc = -1; dc <= 1; dc++)
      if (row + dr >= 0 && row + dr < height && col + dc >= 0 && col + dc < width)
        alive += cells[(row + dr) * width + col + dc];
  next[row * width + col] = alive == 3 || (alive == 4 && cells[row * width + col]);
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int nx = options.integer("nx", 4096), ny = options.integer("ny", 4096), steps = options.integer("steps", 22);
  int vx = nx / 16 + 17, vy = ny / 16 + 17, vz = options.integer("nz", 200), count = nx * ny;
  float *u = results.keep(upload(random.floats(count, 0, 1)), count), *source = upload(random.floats(count, -1, 1));
  float *v = results.keep(upload(random.floats(count, 0, 1)), count);
  float *warm = results.keep(upload(random.floats(vx * vy * vz, 0, 1)), vx * vy * vz);
  float *warmer = results.zeros<float>(vx * vy * vz);
  std::vector<unsigned char> seeds;
  for (float chance : random.floats((count + 3) / 4 * 4, 0, 1)) seeds.push_back(chance < 0.3f);
  unsigned char *even = results.keep(upload(seeds), seeds.size()), *odd = results.zeros<unsigned char>(seeds.size());
  dim3 block(16, 16), grid((nx + 15) / 16, (ny + 15) / 16), volume((vx + 15) / 16, (vy + 15) / 16, vz);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    for (int t = 0; t < steps; t += 2) {
      relax<<<grid, block>>>(u, v, source, nx, ny);
      relax<<<grid, block>>>(v, u, source, nx, ny);
    }
    for (int left = steps; left > 0; left--) {
      diffuse<<<volume, block>>>(warmer, warm, vx, vy, vz, 0.1f);
      CHECK(cudaGetLastError());
      float *held = warm;
      warm = warmer;
      warmer = held;
    }
    for (int t = 0; t < steps; t++) {
      evolve<<<grid, block>>>(t % 2 ? odd : even, t % 2 ? even : odd, nx, ny);
      CHECK(cudaDeviceSynchronize());
    }
    watch.stop();
  }
  watch.print();
  results.save(options);
}
