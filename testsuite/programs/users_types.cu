// Structs, unions, bit-fields, accessors and tables of pointers, as programs keep their data in them.
#include "buffers.h"
#include <cassert>

struct Particle {
  float3 position;
  int kind;
  float weights[2];
  long tag;
};

struct Extent { int width, height; };

class View {
 public:
  View(const float *data, int pitch) : pitch_(pitch), data_(data) {}
  __device__ float operator()(int x, int y) const { return data_[y * pitch_ + x]; }

 private:
  int pitch_;
  const float *data_;
};

union Pixel {
  unsigned packed;
  uchar4 channels;
};

struct Header { unsigned length : 12; int offset : 12; unsigned kind : 8; };

__global__ void weigh(const Particle *particles, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float3 x = particles[i].position;
  float r = x.x + x.y;
  r = r - x.z;
  r = r / particles[i].weights[particles[i].kind & 1];
  out[i] = r + min(particles[i].tag, 3L);
}

__global__ void slope(View in, float *out, Extent size) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < size.width && y < size.height) out[y * size.width + x] = in(min(x + 1, size.width - 1), y) - in(x, y);
}

__global__ void recolour(const unsigned *in, const Header *headers, unsigned *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  Pixel pixel = {in[i]};
  pixel.channels.y = "0123456789abcdef"[headers[i].kind & 15] + headers[i].offset;
  out[i] = pixel.packed + headers[i].length;
}

__global__ void gatherRows(float *const *rows, float *out, int width, int height) {
  int y = blockIdx.x * blockDim.x + threadIdx.x, x = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height) out[y * width + x] = rows[y][x] + 1;
}

__global__ void pick(const float *one, const float *other, float *out, int which, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float *from = which ? one : other;
  if (i < n) out[i] = (size_t)from % 8 == 0 ? from[i] : -from[i];
}

__global__ void checked(const float *in, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  assert(in[i] > -100);
  if (in[i] > 100) printf("element %d is %g\n", i, in[i]);
  int exponent;
  out[i] = frexpf(in[i], &exponent) + exponent;
}

__global__ void turn(const float *in, float *out, int width, int height) {
  __shared__ float tile[16][17];
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  if (x < width && y < height) tile[threadIdx.y][threadIdx.x] = in[y * width + x];
  __syncthreads();
  x = blockIdx.y * 16 + threadIdx.x, y = blockIdx.x * 16 + threadIdx.y;
  if (x < height && y < width) out[y * height + x] = tile[threadIdx.x][threadIdx.y];
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int width = options.integer("width", 2048), height = options.integer("height", 2048), n = width * height;
  const std::vector<float> values = random.floats(n + 1, 1, 4);
  float *image = upload(values);
  std::vector<Particle> particles(n);
  std::vector<float *> rows(height);
  for (int i = 0; i < n; ++i) particles[i] = {{values[i], values[i + 1], 0.5f}, i % 3, {values[i], 2}, i % 7};
  for (int y = 0; y < height; ++y) rows[y] = image + (height - 1 - y) * width;
  Particle *cloud = upload(particles);
  float **table = upload(rows), *out[7];
  for (float *&one : out) one = results.zeros<float>(n);
  dim3 block(16, 16), grid((width + 15) / 16, (height + 15) / 16);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    weigh<<<(n + 255) / 256, 256>>>(cloud, out[0], n);
    slope<<<grid, block>>>(View(image, width), out[1], Extent{width, height});
    recolour<<<(n + 255) / 256, 256>>>((unsigned *)image, (Header *)(image + 1), (unsigned *)out[2], n);
    gatherRows<<<dim3(grid.y, grid.x), block>>>(table, out[3], width, height);
    pick<<<(n + 255) / 256, 256>>>(image, image + 1, out[4], width % 2, n);
    checked<<<(n + 255) / 256, 256>>>(image, out[5], n);
    turn<<<grid, block>>>(image, out[6], width, height);
    watch.stop();
  }
  watch.print();
  results.save(options);
}
