// Matrix transpose: either the reads or the writes are strided.
#include "workload.h"

template <typename T>
__global__ void transpose(const T *in, T *out, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height) out[x * height + y] = in[y * width + x];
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

template <int count, int bytes, typename item_t>
__device__ __forceinline__ void store_wide(item_t *to, const item_t *from) {
  const int each = bytes / sizeof(item_t);
#pragma unroll
  for (int at = 0; at < count; at += each) {
    vector_of<item_t, bytes> part;
#pragma unroll
    for (int i = 0; i < each; ++i)
      part.item[i] = from[at + i];
    *(vector_of<item_t, bytes> *)(to + at) = part;
  }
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

// warpsmith: transpose<float>, 0.317 -> 0.0473 ms on NVIDIA H200; coalesce axis swap, coarsen 4x2, tile in 32x64, vectorize 16 bytes, block-size 16x16
static __global__ void __launch_bounds__(256)
    transpose_fast(const float *in, float *out, int width, int height, int x_end, int y_end, int y_tiles, int x_tiles,
                   int border_points, int border_slices) {
  __shared__ __align__(16) float in_shared[2078];
  if (blockIdx.y >= (unsigned)border_slices) {
    const int tile_x = (int)(blockIdx.x * blockDim.x + threadIdx.x);
    const int y_rank = (int)threadIdx.x;
    const int y_threads = min(y_tiles - (int)blockIdx.x * 16, 16);
    const int y_block = (int)blockIdx.x * 16 * 4;
    const int tile_y = (int)((blockIdx.y - (unsigned)border_slices) * blockDim.y + threadIdx.y);
    const int x_rank = (int)threadIdx.y;
    const int x_threads = min(x_tiles - (int)(blockIdx.y - (unsigned)border_slices) * 16, 16);
    const int x_block = (int)(blockIdx.y - (unsigned)border_slices) * 16 * 2;
    const bool has_tile = tile_x < y_tiles && tile_y < x_tiles;
    const int y0 = min(tile_x, y_tiles - 1) * 4;
    const int x0 = min(tile_y, x_tiles - 1) * 2;
    float in_next[8] = {};
#pragma unroll
    for (int turn = 0; turn < 4; ++turn) {
      const int column = y_rank * 2;
      const int row = x_rank + turn * 16;
      if (column <= x_threads * 2 - 1 && row <= y_threads * 4 - 1) {
        warpsmith::load_wide<2, 8>(&in_next[turn * 2], &in[(long long)(y_block + row) * width + x_block + column]);
      }
    }
#pragma unroll
    for (int turn = 0; turn < 4; ++turn) {
      const int column = y_rank * 2;
      const int row = x_rank + turn * 16;
      warpsmith::store_wide<2, 8>(&in_shared[column + row * 32 + row / 4 * 2], &in_next[turn * 2]);
    }
    __syncthreads();
    if (has_tile) {
      float out_tile[8];
#pragma unroll
      for (int lane_x = 0; lane_x < 2; ++lane_x) {
#pragma unroll
        for (int lane_y = 0; lane_y < 4; ++lane_y) {
          out_tile[lane_y + lane_x * 4] = in_shared[lane_y * 32 + lane_x + y_rank * 130 + x_rank * 2];
        }
      }
#pragma unroll
      for (int row = 0; row < 2; ++row) {
        warpsmith::store_wide<4, 16>(&out[(long long)(x0 + row) * height + y0], &out_tile[row * 4]);
      }
    }
  } else {
    int point = (int)(((blockIdx.y * gridDim.x + blockIdx.x) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x);
    if (point < border_points) {
      int y = 0;
      int x = 0;
      if (point < (x_end - x_tiles * 2) * y_end) {
        y = point % y_end;
        x = point / y_end;
        x += x_tiles * 2;
      } else {
        point -= (x_end - x_tiles * 2) * y_end;
        y = point % (y_end - y_tiles * 4);
        y += y_tiles * 4;
        x = point / (y_end - y_tiles * 4);
      }
      out[x * height + y] = in[y * width + x];
    }
  }
}

static bool try_transpose_fast(dim3 grid, dim3 block, size_t shared, cudaStream_t stream, const float *in, float *out,
                               int width, int height) {
  if (shared > 0 || !warpsmith::valid_geometry(grid, block))
    return warpsmith::requires_that("CUDA reports errors as it would for the original");
  if ((long long)grid.x * block.x > 2147418112) return warpsmith::requires_that("positions fit an int");
  const long long x_end = ::min((long long)grid.x * block.x, (long long)width);
  if (block.z != 1 || grid.z != 1)
    return warpsmith::requires_that("the launch has the shape that the kernel was written for");
  const long long y_end = ::min((long long)grid.y * block.y, (long long)height);
  if (x_end <= 0 || y_end <= 0) return warpsmith::requires_that("there is work");
  const long long in_from = (long long)in;
  if (((long long)height & 3) != 0 || ((long long)out & 15) != 0)
    return warpsmith::requires_that("wide accesses are aligned");
  const long long in_to = (long long)in + ((y_end - 1) * width * 4 + x_end * 4);
  const long long out_from = (long long)out;
  const long long out_to = (long long)out + ((x_end - 1) * height * 4 + y_end * 4);
  if (in_to > out_from && out_to > in_from) return warpsmith::requires_that("the buffers do not overlap");
  const long long y_tiles = y_end / 4;
  if (((long long)width & 1) != 0 || ((long long)in & 7) != 0)
    return warpsmith::requires_that("wide accesses are aligned");
  const long long x_tiles = x_end / 2;
  const long long blocks_x = (y_tiles + 15) / 16;
  const long long blocks_y = (x_tiles + 15) / 16;
  if (y_tiles <= 0 || x_tiles <= 0) return warpsmith::requires_that("there is a whole tile");
  const long long border_points = y_end * x_end - x_tiles * y_tiles * 8;
  if (blocks_x * 256 + border_points > 2147418112) return warpsmith::requires_that("positions fit an int");
  const long long border_slices = (blocks_x * 256 + border_points - 1) / (blocks_x * 256);
  if (blocks_y + border_slices > 65535) return warpsmith::requires_that("CUDA accepts the new grid");
  if (x_tiles * y_tiles * 16 < y_end * x_end || y_tiles * 2 < 16)
    return warpsmith::requires_that("most threads of the new launch have a whole tile");
  if (y_end * x_end < 207252) return warpsmith::requires_that("the launch is large enough to gain");
  if (!warpsmith::is_enabled()) return warpsmith::requires_that("WARPSMITH_ORIGINAL is not set");
  transpose_fast<<<dim3((unsigned)blocks_x, (unsigned)(blocks_y + border_slices)), dim3(16, 16), shared, stream>>>(
      (const float *)in, (float *)out, width, height, (int)x_end, (int)y_end, (int)y_tiles, (int)x_tiles,
      (int)border_points, (int)border_slices);
  return true;
}

// warpsmith: transpose<float> at odd sizes, 0.325 -> 0.0519 ms on NVIDIA H200; coalesce axis swap, coarsen 1x8, tile in 32x64, block-size 64x4
static __global__ void __launch_bounds__(256)
    transpose_fast_2(const float *in, float *out, int width, int height, int y_end, int x_tiles, int border_points,
                     int border_slices) {
  __shared__ __align__(16) float in_shared[2300];
  if (blockIdx.y >= (unsigned)border_slices) {
    const int tile_x = (int)(blockIdx.x * blockDim.x + threadIdx.x);
    const int y_rank = (int)threadIdx.x;
    const int y_threads = min(y_end - (int)blockIdx.x * 64, 64);
    const int y_block = (int)blockIdx.x * 64;
    const int tile_y = (int)((blockIdx.y - (unsigned)border_slices) * blockDim.y + threadIdx.y);
    const int x_rank = (int)threadIdx.y;
    const int x_threads = min(x_tiles - (int)(blockIdx.y - (unsigned)border_slices) * 4, 4);
    const int x_block = (int)(blockIdx.y - (unsigned)border_slices) * 4 * 8;
    const bool has_tile = tile_x < y_end && tile_y < x_tiles;
    const int y = min(tile_x, y_end - 1);
    const int x0 = min(tile_y, x_tiles - 1) * 8;
    float in_next[8] = {};
#pragma unroll
    for (int turn = 0; turn < 8; ++turn) {
      const int chunk = y_rank + x_rank * 64 + turn * 256;
      const int column = chunk % 32;
      const int row = (y_rank + x_rank * 64 + turn * 256) / 32;
      if (column <= x_threads * 8 - 1 && row <= y_threads - 1) {
        in_next[turn] = in[(long long)(y_block + row) * width + x_block + column];
      }
    }
#pragma unroll
    for (int turn = 0; turn < 8; ++turn) {
      const int chunk = y_rank + x_rank * 64 + turn * 256;
      const int column = chunk % 32;
      const int row = (y_rank + x_rank * 64 + turn * 256) / 32;
      in_shared[column + row * 32 + row * 4] = in_next[turn];
    }
    __syncthreads();
    if (has_tile) {
      float out_tile[8];
#pragma unroll
      for (int lane_x = 0; lane_x < 8; ++lane_x) {
        out_tile[lane_x] = in_shared[lane_x + y_rank * 36 + x_rank * 8];
      }
#pragma unroll
      for (int row = 0; row < 8; ++row) {
        out[(long long)(x0 + row) * height + y] = out_tile[row];
      }
    }
  } else {
    const int point =
        (int)(((blockIdx.y * gridDim.x + blockIdx.x) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x);
    if (point < border_points) {
      int y = 0;
      int x = 0;
      y = point % y_end;
      x = point / y_end;
      x += x_tiles * 8;
      out[x * height + y] = in[y * width + x];
    }
  }
}

static bool try_transpose_fast_2(dim3 grid, dim3 block, size_t shared, cudaStream_t stream, const float *in, float *out,
                                 int width, int height) {
  if (shared > 0 || !warpsmith::valid_geometry(grid, block))
    return warpsmith::requires_that("CUDA reports errors as it would for the original");
  if ((long long)grid.x * block.x > 2147418112) return warpsmith::requires_that("positions fit an int");
  const long long x_end = ::min((long long)grid.x * block.x, (long long)width);
  if (block.z != 1 || grid.z != 1)
    return warpsmith::requires_that("the launch has the shape that the kernel was written for");
  const long long y_end = ::min((long long)grid.y * block.y, (long long)height);
  const long long in_from = (long long)in;
  if (x_end <= 0 || y_end <= 0) return warpsmith::requires_that("there is work");
  const long long in_to = (long long)in + ((y_end - 1) * width * 4 + x_end * 4);
  const long long out_from = (long long)out;
  const long long out_to = (long long)out + ((x_end - 1) * height * 4 + y_end * 4);
  const long long x_tiles = x_end / 8;
  if (in_to > out_from && out_to > in_from) return warpsmith::requires_that("the buffers do not overlap");
  const long long blocks_x = (y_end + 63) / 64;
  const long long blocks_y = (x_tiles + 3) / 4;
  if (x_tiles <= 0) return warpsmith::requires_that("there is a whole tile");
  const long long border_points = (x_end - x_tiles * 8) * y_end;
  if (blocks_x * 256 + border_points > 2147418112) return warpsmith::requires_that("positions fit an int");
  const long long border_slices = (blocks_x * 256 + border_points - 1) / (blocks_x * 256);
  if (blocks_y + border_slices > 65535) return warpsmith::requires_that("CUDA accepts the new grid");
  if (x_tiles * y_end * 16 < y_end * x_end || y_end * 2 < 64)
    return warpsmith::requires_that("most threads of the new launch have a whole tile");
  if (y_end * x_end < 222827) return warpsmith::requires_that("the launch is large enough to gain");
  if (!warpsmith::is_enabled()) return warpsmith::requires_that("WARPSMITH_ORIGINAL is not set");
  transpose_fast_2<<<dim3((unsigned)blocks_x, (unsigned)(blocks_y + border_slices)), dim3(64, 4), shared, stream>>>(
      (const float *)in, (float *)out, width, height, (int)y_end, (int)x_tiles, (int)border_points, (int)border_slices);
  return true;
}

static void launch_transpose(dim3 grid, dim3 block, size_t shared, cudaStream_t stream, const float *in, float *out,
                             int width, int height) {
  if (try_transpose_fast(grid, block, shared, stream, in, out, width, height)) return;
  if (try_transpose_fast_2(grid, block, shared, stream, in, out, width, height)) return;
  static bool warpsmith_is_told;
  warpsmith::explain(&warpsmith_is_told, "transpose<float>", grid, block);
  transpose<float><<<grid, block, shared, stream>>>(in, out, width, height);
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  int width = options.integer("width", 4896), height = options.integer("height", 4188);
  size_t pixels = (size_t)width * height;
  std::vector<float> in = random.floats(pixels, 0, 1);
  float *d_in;
  CHECK(cudaMalloc(&d_in, in.size() * sizeof(float)));
  CHECK(cudaMemcpy(d_in, in.data(), in.size() * sizeof(float), cudaMemcpyHostToDevice));
  float *d_out;
  CHECK(cudaMalloc(&d_out, pixels * sizeof(float)));
  dim3 block(32, 8);
  dim3 grid((width + 31) / 32, (height + 7) / 8);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    launch_transpose(grid, block, 0, 0, d_in, d_out, width, height);
    watch.stop();
  }
  watch.print();
  save(options, d_out, pixels * sizeof(float));
}
