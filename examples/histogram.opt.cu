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

} // namespace warpsmith

// warpsmith: histogram, 7.54 -> 0.0367 ms on NVIDIA H100 80GB HBM3; coarsen 32, vectorize 16 bytes, privatize bins, block-size 128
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
    for (int turn = 0; turn < 16; ++turn) {
      const int tile_x =
          (int)(((blockIdx.x - (unsigned)border_slices) * 16 + (unsigned)turn) * blockDim.x + threadIdx.x);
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
  // Requires that CUDA reports errors as it would for the original.
  if (shared > 0 || !warpsmith::valid_geometry(grid, block)) return false;
  // Requires that positions fit an int.
  if ((long long)grid.x * block.x > 2147418112) return false;
  // Requires that the launch has the shape that the kernel was written for.
  if (block.y != 1 || grid.y != 1 || block.z != 1 || grid.z != 1) return false;
  // Requires that the launcher can compute with the arguments.
  if ((unsigned long long)count > 4294967295ULL) return false;
  const long long bins_from = (long long)bins;
  const long long bins_to = (long long)bins + 1024;
  const long long pixels_from = (long long)pixels;
  const long long pixels_to = (long long)pixels + (long long)(unsigned long long)count;
  // Requires that positions fit an int.
  if ((long long)(unsigned long long)count > 2147418112) return false;
  const long long i_end = (long long)(unsigned long long)count;
  // Requires that the buffers do not overlap.
  if (bins_to > pixels_from && pixels_to > bins_from) return false;
  // Requires that there is work.
  if (i_end <= 0) return false;
  const long long i_tiles = i_end / 32;
  // Requires that wide accesses are aligned.
  if (((long long)pixels & 15) != 0) return false;
  const long long blocks_x = (i_tiles + 2047) / 2048;
  const long long border_points = i_end - i_tiles * 32;
  // Requires that there is a whole tile.
  if (i_tiles <= 0) return false;
  const long long border_slices = (border_points + 127) / 128;
  // Requires that positions fit an int.
  if (border_points > 2147417984) return false;
  // Requires that most threads of the new launch have a whole tile.
  if (i_tiles * 64 < i_end) return false;
  // Requires that the launch is large enough to gain.
  if (i_end < 65720) return false;
  histogram_fast<<<dim3((unsigned)(blocks_x + border_slices)), dim3(128), shared, stream>>>(
      (const unsigned char *)pixels, (unsigned *)bins, (int)i_tiles, (int)border_points, (int)border_slices);
  return true;
}

static void launch_histogram(dim3 grid, dim3 block, size_t shared, cudaStream_t stream, const unsigned char *pixels,
                             size_t count, unsigned int *bins) {
  if (try_histogram_fast(grid, block, shared, stream, pixels, count, bins)) return;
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
