// 256-bin histogram of an image with one global atomic per pixel.
#include "workload.h"

__global__ void histogram(const unsigned char *pixels, size_t count, unsigned int *bins) {
  size_t stride = (size_t)blockDim.x * gridDim.x;
  for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < count; i += stride)
    atomicAdd(&bins[pixels[i]], 1);
}

namespace warpsmith {

template <typename item_t, int bytes>
struct __attribute__((aligned(bytes), may_alias)) vector_of {
  item_t item[bytes / sizeof(item_t)];
};

// Copies `count` elements in aligned accesses of `bytes` bytes.
template <int count, int bytes, typename item_t>
__device__ __forceinline__ void load_wide(item_t *to, const item_t *from) {
  const int each = bytes / sizeof(item_t);
#pragma unroll
  for (int at = 0; at < count; at += each) {
    const vector_of<item_t, bytes> part = *(const vector_of<item_t, bytes> *)(from + at);
#pragma unroll
    for (int i = 0; i < each; ++i)
      to[at + i] = part.item[i];
  }
}

// Takes 8- or 16-bit elements out of 32-bit words.
template <int count, typename item_t>
__device__ __forceinline__ void unpack(item_t *to, const unsigned *words) {
  const int each = 4 / sizeof(item_t);
#pragma unroll
  for (int i = 0; i < count; ++i)
    to[i] = (item_t)(words[i / each] >> (i % each * 32 / each) & (0xffffffffu >> (32 - 32 / each)));
}

template <int count, int bytes, typename item_t>
__device__ __forceinline__ void load_packed(item_t *to, const item_t *from) {
  unsigned words[count * sizeof(item_t) / 4];
  load_wide<count * sizeof(item_t) / 4, bytes>(words, (const unsigned *)from);
  unpack<count>(to, words);
}

static inline bool valid_geometry(dim3 grid, dim3 block) {
  return grid.x - 1 < 0x7fffffffu && grid.y - 1 < 65535u && grid.z - 1 < 65535u && block.x - 1 < 1024u &&
         block.y - 1 < 1024u && block.z - 1 < 64u && block.x * block.y * block.z <= 1024u;
}

// The C library's headers stay out, since their names may be the program's.
char *environment(const char *) asm("getenv");

static inline bool is_set(const char *variable) {
  const char *value = environment(variable);
  return value && *value && *value != '0';
}

static inline bool is_enabled() {
  static const bool wants_originals = is_set("WARPSMITH_ORIGINAL");
  return !wants_originals;
}

static inline const char *&unmet() {
  static thread_local const char *requirement = "";
  return requirement;
}

// Turns a launch away.
static inline bool requires_that(const char *requirement) {
  unmet() = requirement;
  return false;
}

int print_to(int, const char *, ...) asm("dprintf");

// Under WARPSMITH_EXPLAIN=1, says why a kernel first runs as it was written.
static inline void explain(bool *is_told, const char *kernel, dim3 grid, dim3 block) {
  if (__atomic_test_and_set(is_told, __ATOMIC_RELAXED) || !is_set("WARPSMITH_EXPLAIN")) return;
  print_to(2, "warpsmith: %s ran as written on grid %ux%ux%u, block %ux%ux%u: its rewrite requires that %s\n", kernel,
           grid.x, grid.y, grid.z, block.x, block.y, block.z, unmet());
}

} // namespace warpsmith

// warpsmith: histogram, 7.53 -> 0.0330 ms on NVIDIA H200; coarsen 32, vectorize 16 bytes, privatize bins
static __global__ void __launch_bounds__(256)
    histogram_fast(const unsigned char *pixels, unsigned *bins, int i_tiles, int border_points, int border_slices) {
  __shared__ __align__(16) unsigned bins_shared[256];
#pragma unroll 1
  for (int bin = (int)((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x); bin < 256;
       bin += (int)(blockDim.x * blockDim.y * blockDim.z)) {
    bins_shared[bin] = 0;
  }
  __syncthreads();
  if (blockIdx.x >= (unsigned)border_slices) {
#pragma unroll 1
    for (int turn = 0; turn < 8; ++turn) {
      const int tile_x =
          (int)(((blockIdx.x - (unsigned)border_slices) * 8 + (unsigned)turn) * blockDim.x + threadIdx.x);
      if (tile_x < i_tiles) {
        const int i0 = tile_x * 32;
        unsigned char pixels_window[32];
        warpsmith::load_packed<32, 16>(&pixels_window[0], &pixels[i0]);
#pragma unroll
        for (int lane_i = 0; lane_i < 32; ++lane_i) {
          atomicAdd(&bins_shared[pixels_window[lane_i]], 1u);
        }
      }
    }
  } else {
    const int point = (int)(blockIdx.x * blockDim.x + threadIdx.x);
    if (point < border_points) {
      int i = 0;
      i = point;
      i += i_tiles * 32;
      const unsigned long long i2 = i;
      atomicAdd(&bins[pixels[i2]], 1u);
    }
  }
  __syncthreads();
#pragma unroll 1
  for (int bin = (int)((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x); bin < 256;
       bin += (int)(blockDim.x * blockDim.y * blockDim.z)) {
    if (bins_shared[bin] != 0) {
      atomicAdd(&bins[bin], bins_shared[bin]);
    }
  }
}

static bool try_histogram_fast(dim3 grid, dim3 block, size_t shared, cudaStream_t stream, const unsigned char *pixels,
                               size_t count, unsigned int *bins) {
  if (shared > 0 || !warpsmith::valid_geometry(grid, block))
    return warpsmith::requires_that("CUDA reports errors as it would for the original");
  if ((long long)grid.x * block.x > 2147418112) return warpsmith::requires_that("positions fit an int");
  if (block.y != 1 || grid.y != 1 || block.z != 1 || grid.z != 1)
    return warpsmith::requires_that("the launch has the shape that the kernel was written for");
  if ((unsigned long long)count > 4294967295ULL)
    return warpsmith::requires_that("the launcher can compute with the arguments");
  const long long bins_from = (long long)bins;
  const long long bins_to = (long long)bins + 1024;
  const long long pixels_from = (long long)pixels;
  const long long pixels_to = (long long)pixels + (long long)(unsigned long long)count;
  if ((long long)(unsigned long long)count > 2147418112) return warpsmith::requires_that("positions fit an int");
  const long long i_end = (long long)(unsigned long long)count;
  if (bins_to > pixels_from && pixels_to > bins_from) return warpsmith::requires_that("the buffers do not overlap");
  if (i_end <= 0) return warpsmith::requires_that("there is work");
  const long long i_tiles = i_end / 32;
  if (((long long)pixels & 15) != 0) return warpsmith::requires_that("wide accesses are aligned");
  const long long blocks_x = (i_tiles + 2047) / 2048;
  const long long border_points = i_end - i_tiles * 32;
  if (i_tiles <= 0) return warpsmith::requires_that("there is a whole tile");
  const long long border_slices = (border_points + 255) / 256;
  if (border_points > 2147417856) return warpsmith::requires_that("positions fit an int");
  if (i_tiles * 64 < i_end) return warpsmith::requires_that("most threads of the new launch have a whole tile");
  if (i_end < 44982) return warpsmith::requires_that("the launch is large enough to gain");
  if (!warpsmith::is_enabled()) return warpsmith::requires_that("WARPSMITH_ORIGINAL is not set");
  histogram_fast<<<dim3((unsigned)(blocks_x + border_slices)), dim3(256), shared, stream>>>(
      (const unsigned char *)pixels, (unsigned *)bins, (int)i_tiles, (int)border_points, (int)border_slices);
  return true;
}

static void launch_histogram(dim3 grid, dim3 block, size_t shared, cudaStream_t stream, const unsigned char *pixels,
                             size_t count, unsigned int *bins) {
  if (try_histogram_fast(grid, block, shared, stream, pixels, count, bins)) return;
  static bool warpsmith_is_told;
  warpsmith::explain(&warpsmith_is_told, "histogram", grid, block);
  histogram<<<grid, block, shared, stream>>>(pixels, count, bins);
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  int width = options.integer("width", 6587), height = options.integer("height", 8336);
  std::vector<unsigned char> image = random.image(width, height, 1);
  unsigned char *d_in;
  unsigned int *d_bins;
  CHECK(cudaMalloc(&d_in, image.size()));
  CHECK(cudaMalloc(&d_bins, 256 * sizeof(unsigned int)));
  CHECK(cudaMemcpy(d_in, image.data(), image.size(), cudaMemcpyHostToDevice));

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    CHECK(cudaMemsetAsync(d_bins, 0, 256 * sizeof(unsigned int)));
    launch_histogram(1024, 256, 0, 0, d_in, image.size(), d_bins);
    watch.stop();
  }
  watch.print();
  save(options, d_bins, 256 * sizeof(unsigned int));
}
