// Unsharp mask on interleaved RGB bytes.
#include "workload.h"

__global__ void sharpen(unsigned char *in, unsigned char *out, int width, int height, int radius,
                        float strength) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;

  for (int c = 0; c < 3; c++) {
    int sum = 0;
    for (int dy = -radius; dy <= radius; dy++) {
      for (int dx = -radius; dx <= radius; dx++) {
        int nx = min(max(x + dx, 0), width - 1);
        int ny = min(max(y + dy, 0), height - 1);
        sum += in[(ny * width + nx) * 3 + c];
      }
    }
    float blurred = sum * (1.0f / ((2 * radius + 1) * (2 * radius + 1)));
    float pixel = in[(y * width + x) * 3 + c];
    float sharp = pixel + strength * (pixel - blurred);
    out[(y * width + x) * 3 + c] = (unsigned char)fminf(fmaxf(sharp, 0.0f), 255.0f);
  }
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

// Takes 8- or 16-bit elements out of 32-bit words.
template <int count, typename item_t>
__device__ __forceinline__ void unpack(item_t *to, const unsigned *words) {
  const int each = 4 / sizeof(item_t);
#pragma unroll
  for (int i = 0; i < count; ++i)
    to[i] = (item_t)(words[i / each] >> (i % each * 32 / each) & (0xffffffffu >> (32 - 32 / each)));
}

// Puts 8- or 16-bit elements into 32-bit words.
template <int count, typename item_t>
__device__ __forceinline__ void pack(unsigned *words, const item_t *from) {
#pragma unroll
  for (int i = 0; i < count * (int)sizeof(item_t) / 4; ++i) {
    const item_t *part = from + i * (4 / (int)sizeof(item_t));
    words[i] = sizeof(item_t) == 2
                   ? __byte_perm(part[0], part[1], 0x5410)
                   : __byte_perm(__byte_perm(part[0], part[1], 0x40),
                                 __byte_perm(part[2 / sizeof(item_t)], part[3 / sizeof(item_t)], 0x40), 0x5410);
  }
}

template <int count, int bytes, typename item_t>
__device__ __forceinline__ void load_packed(item_t *to, const item_t *from) {
  unsigned words[count * sizeof(item_t) / 4];
  load_wide<count * sizeof(item_t) / 4, bytes>(words, (const unsigned *)from);
  unpack<count>(to, words);
}

template <int count, int bytes, typename item_t>
__device__ __forceinline__ void store_packed(item_t *to, const item_t *from) {
  unsigned words[count * sizeof(item_t) / 4];
  pack<count>(words, from);
  store_wide<count * sizeof(item_t) / 4, bytes>((unsigned *)to, words);
}

// Reads from any address through the aligned words around it.
template <int count, int bytes, typename item_t>
__device__ __forceinline__ void load_shifted(item_t *to, const item_t *from) {
  const int spanned = (count * sizeof(item_t) + 6) / 4;
  const unsigned lead = (unsigned long long)from % 4;
  unsigned words[spanned + 1] = {};
  load_wide<spanned, bytes>(words, (const unsigned *)((const char *)from - lead));
#pragma unroll
  for (int i = 0; i < spanned; ++i)
    words[i] = __funnelshift_r(words[i], words[i + 1], 8 * lead);
  unpack<count>(to, words);
}

// Writes to any address: up to the next aligned word in small pieces, then whole words, then what is left.
template <int count, int bytes, typename item_t>
__device__ __forceinline__ void store_shifted(item_t *to, const item_t *from) {
  typedef vector_of<unsigned short, 2> two_bytes;
  const int last = count * sizeof(item_t) / 4 - 1;
  const unsigned head = (0 - (unsigned long long)to) % 4, tail = 4 - head;
  unsigned words[last + 1];
  pack<count>(words, from);
  unsigned char *first = (unsigned char *)to, *rest = first + head + 4 * last;
  if (head & 1) *first = (unsigned char)words[0];
  if (head & 2) ((two_bytes *)(first + (head & 1)))->item[0] = (unsigned short)(words[0] >> 8 * (head & 1));
#pragma unroll
  for (int i = 0; i < last; ++i)
    words[i] = __funnelshift_r(words[i], words[i + 1], 8 * head);
  store_wide<last, bytes>((unsigned *)(first + head), words);
  words[last] >>= 8 * head;
  if (tail & 4) store_wide<1, bytes>((unsigned *)rest, words + last);
  if (tail & 2) ((two_bytes *)rest)->item[0] = (unsigned short)words[last];
  if (tail & 1) rest[tail & 2] = (unsigned char)(words[last] >> 8 * (tail & 2));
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

// Those of a kernel on the current device, or null. It leaves cudaGetLastError as a launch of the kernel would.
template <typename kernel_t, kernel_t kernel>
static const cudaFuncAttributes *attributes_of() {
  static thread_local cudaFuncAttributes known;
  static thread_local int known_device = -1;
  int device = -1;
  if (cudaGetDevice(&device) != cudaSuccess) return nullptr;
  if (device == known_device) return &known;
  const bool was_clean = cudaPeekAtLastError() == cudaSuccess;
  known_device = cudaFuncGetAttributes(&known, (const void *)kernel) == cudaSuccess ? device : -1;
  if (known_device < 0 && was_clean) cudaGetLastError();
  return known_device < 0 ? nullptr : &known;
}

} // namespace warpsmith
namespace warpsmith {
#ifdef __NVCC__
extern "C" __device__ int __nvvm_reflect(const char *);

// Never launched. Where the compiler can tell that the test fails, the need for registers folds away with it.
template <bool asks_for_fmad>
static __global__ void arithmetic_probe(volatile double *sink, float one, float other) {
  int zero;
  asm("mov.b32 %0, 0;" : "=r"(zero));
  if (asks_for_fmad ? __float_as_int(one * other) != __float_as_int(__fmul_rn(one, other))
                    : zero != 0 || powf(one, 0.0f) != 1.0f || __nvvm_reflect("__CUDA_FTZ") ||
                          !__nvvm_reflect("__CUDA_PREC_DIV") || !__nvvm_reflect("__CUDA_PREC_SQRT")) {
    double held[16];
    for (int at = 0; at < 16; ++at)
      held[at] = sink[at];
    for (int at = 0; at < 16; ++at)
      sink[at] = held[15 - at];
  }
}

static inline bool is_folded(const cudaFuncAttributes &probe) {
  return probe.numRegs <= 24 && probe.localSizeBytes == 0;
}
#endif

// Whether this file is built with the float flags that it was made for.
static inline bool same_arithmetic(int ptx_version = 0, int binary_version = 0) {
#ifdef __NVCC__
  const cudaFuncAttributes *other_flags =
      attributes_of<void (*)(volatile double *, float, float), arithmetic_probe<false>>();
  const cudaFuncAttributes *fmad = attributes_of<void (*)(volatile double *, float, float), arithmetic_probe<true>>();
  return other_flags && fmad && is_folded(*other_flags) && !is_folded(*fmad) &&
         (ptx_version == 0 || (fmad->ptxVersion == ptx_version && fmad->binaryVersion == binary_version));
#elif defined(__CUDA__)
  return false;
#else
  return ptx_version >= 0 && binary_version >= 0;
#endif
}

// Another target or another release of nvcc may fuse other multiplies into adds.
static inline bool fuses_as_for(int ptx_version, int binary_version) {
#if defined(__NVCC__) && (__CUDACC_VER_MAJOR__ != 13 || __CUDACC_VER_MINOR__ != 0 || __CUDACC_VER_BUILD__ != 88)
#pragma message("warpsmith: this file was made for nvcc 13.0.88, so its float kernels run as written")
  ptx_version = -1;
#endif
  return same_arithmetic(ptx_version, binary_version);
}

} // namespace warpsmith

// warpsmith: sharpen, 0.326 -> 0.0516 ms on NVIDIA H200; specialize radius=1, split-border, unroll, separate sum, coarsen 4x6, vectorize 4 bytes, block-size 32x2
static __global__ void __launch_bounds__(256)
    sharpen_fast(const unsigned char *in, unsigned char *out, int width, int height, float strength, int x_end,
                 int y_end, int x_tiles, int y_tiles, int border_points, int border_slices) {
  if (blockIdx.y >= (unsigned)border_slices) {
    const int tile_x = (int)(blockIdx.x * blockDim.x + threadIdx.x);
    const int tile_y = (int)((blockIdx.y - (unsigned)border_slices) * blockDim.y + threadIdx.y);
    if (tile_x < x_tiles && tile_y < y_tiles) {
      const int x0 = (tile_x + 1) * 4;
      const int y0 = tile_y * 6 + 1;
      unsigned char out_tile[72];
      unsigned char in_window[160];
#pragma unroll
      for (int row = 0; row < 8; ++row) {
        warpsmith::load_packed<20, 4>(&in_window[row * 20],
                                      &in[(long long)(y0 + row - 1) * width * 3 + (long long)x0 * 3 - 4]);
      }
#pragma unroll
      for (int lane_y = 0; lane_y < 6; ++lane_y) {
#pragma unroll
        for (int lane_x = 0; lane_x < 4; ++lane_x) {
#pragma unroll
          for (int c = 0; c < 3; ++c) {
            int sum = 0;
#pragma unroll
            for (int dy = -1; dy < 2; ++dy) {
              int sum_row = 0;
#pragma unroll
              for (int dx = -1; dx < 2; ++dx) {
                sum_row += in_window[c + dy * 20 + dx * 3 + lane_x * 3 + lane_y * 20 + 24];
              }
              sum += sum_row;
            }
            const float blurred_factor = (float)sum;
            const float pixel = in_window[c + lane_x * 3 + lane_y * 20 + 24];
            const float sharp = __fmaf_rn(strength, __fmaf_rn(-blurred_factor, 1.0f / 9.0f, pixel), pixel);
            out_tile[c + lane_x * 3 + lane_y * 12] = (unsigned char)fminf(fmaxf(sharp, 0.0f), 255.0f);
          }
        }
      }
#pragma unroll
      for (int row = 0; row < 6; ++row) {
        warpsmith::store_packed<12, 4>(&out[(long long)(y0 + row) * width * 3 + (long long)x0 * 3],
                                       &out_tile[row * 12]);
      }
    }
  } else {
    int point = (int)(((blockIdx.y * gridDim.x + blockIdx.x) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x);
    if (point < border_points) {
      int x = 0;
      int y = 0;
      if (point < (y_end - y_tiles * 6) * x_end) {
        x = point % x_end;
        y = point / x_end;
        if (y >= 1) {
          y += y_tiles * 6;
        }
      } else {
        point -= (y_end - y_tiles * 6) * x_end;
        x = point % (x_end - x_tiles * 4);
        if (x >= 4) {
          x += x_tiles * 4;
        }
        y = point / (x_end - x_tiles * 4) + 1;
      }
      for (int c = 0; c < 3; ++c) {
        int sum = 0;
        for (int dy = -1; dy < 2; ++dy) {
          for (int dx = -1; dx < 2; ++dx) {
            const int nx = min(max(x + dx, 0), width - 1);
            const int ny = min(max(y + dy, 0), height - 1);
            sum += in[(ny * width + nx) * 3 + c];
          }
        }
        const float blurred_factor = (float)sum;
        const float pixel = in[(y * width + x) * 3 + c];
        const float sharp = __fmaf_rn(strength, __fmaf_rn(-blurred_factor, 1.0f / 9.0f, pixel), pixel);
        out[(y * width + x) * 3 + c] = (unsigned char)fminf(fmaxf(sharp, 0.0f), 255.0f);
      }
    }
  }
}

static bool try_sharpen_fast(dim3 grid, dim3 block, size_t shared, cudaStream_t stream, unsigned char *in,
                             unsigned char *out, int width, int height, int radius, float strength) {
  if (shared > 0 || !warpsmith::valid_geometry(grid, block))
    return warpsmith::requires_that("CUDA reports errors as it would for the original");
  if (radius != 1) return warpsmith::requires_that("the launch is the one that the kernel was specialised for");
  if ((long long)grid.x * block.x > 2147418112) return warpsmith::requires_that("positions fit an int");
  const long long x_end = ::min((long long)grid.x * block.x, (long long)width);
  if (block.z != 1 || grid.z != 1)
    return warpsmith::requires_that("the launch has the shape that the kernel was written for");
  const long long y_end = ::min((long long)grid.y * block.y, (long long)height);
  const long long x_inner_end = ::min(x_end, (long long)width - 1);
  const long long y_inner_end = ::min(y_end, (long long)height - 1);
  const long long out_from = (long long)out + ((long long)width * 3 + 3);
  if (x_end <= 0 || y_end <= 0 || x_inner_end < 2 || y_inner_end < 2) return warpsmith::requires_that("there is work");
  const long long out_to = (long long)out + ((y_inner_end - 1) * width * 3 + x_inner_end * 3);
  const long long in_from = (long long)in;
  const long long in_to = (long long)in + (y_inner_end * width * 3 + x_inner_end * 3 + 3);
  if (out_to > in_from && in_to > out_from) return warpsmith::requires_that("the buffers do not overlap");
  const long long x_tiles = (x_inner_end - 5) / 4;
  if (((long long)width & 3) != 0 || ((long long)out & 3) != 0 || ((long long)in & 3) != 0)
    return warpsmith::requires_that("wide accesses are aligned");
  const long long y_tiles = (y_inner_end - 1) / 6;
  const long long blocks_x = (x_tiles + 31) / 32;
  const long long blocks_y = (y_tiles + 1) / 2;
  if (x_tiles <= 0 || y_tiles <= 0) return warpsmith::requires_that("there is a whole tile");
  const long long border_points = y_end * x_end - y_tiles * x_tiles * 24;
  if (blocks_x * 64 + border_points > 2147418112) return warpsmith::requires_that("positions fit an int");
  const long long border_slices = (blocks_x * 64 + border_points - 1) / (blocks_x * 64);
  if (blocks_y + border_slices > 65535) return warpsmith::requires_that("CUDA accepts the new grid");
  if (y_tiles * x_tiles * 48 < y_end * x_end || x_tiles * 2 < 32)
    return warpsmith::requires_that("most threads of the new launch have a whole tile");
  if (y_end * x_end < 228096) return warpsmith::requires_that("the launch is large enough to gain");
  if (!warpsmith::is_enabled()) return warpsmith::requires_that("WARPSMITH_ORIGINAL is not set");
  if (!warpsmith::fuses_as_for(90, 90))
    return warpsmith::requires_that("nvcc, its target and its float flags are as they were");
  sharpen_fast<<<dim3((unsigned)blocks_x, (unsigned)(blocks_y + border_slices)), dim3(32, 2), shared, stream>>>(
      (const unsigned char *)in, (unsigned char *)out, width, height, strength, (int)x_end, (int)y_end, (int)x_tiles,
      (int)y_tiles, (int)border_points, (int)border_slices);
  return true;
}

// warpsmith: sharpen at odd sizes, 0.325 -> 0.0642 ms on NVIDIA H200; specialize radius=1, split-border, unroll, separate sum, coarsen 4x6, vectorize 4 bytes, block-size 32x4
static __global__ void __launch_bounds__(256)
    sharpen_fast_2(const unsigned char *in, unsigned char *out, int width, int height, float strength, int x_end,
                   int y_end, int x_tiles, int y_tiles, int border_points, int border_slices) {
  if (blockIdx.y >= (unsigned)border_slices) {
    const int tile_x = (int)(blockIdx.x * blockDim.x + threadIdx.x);
    const int tile_y = (int)((blockIdx.y - (unsigned)border_slices) * blockDim.y + threadIdx.y);
    if (tile_x < x_tiles && tile_y < y_tiles) {
      const int x0 = (tile_x + 1) * 4;
      const int y0 = tile_y * 6 + 1;
      unsigned char out_tile[72];
      unsigned char in_window[144];
#pragma unroll
      for (int row = 0; row < 8; ++row) {
        warpsmith::load_shifted<18, 4>(&in_window[row * 18],
                                       &in[(long long)(y0 + row - 1) * width * 3 + (long long)x0 * 3 - 3]);
      }
#pragma unroll
      for (int lane_y = 0; lane_y < 6; ++lane_y) {
#pragma unroll
        for (int lane_x = 0; lane_x < 4; ++lane_x) {
#pragma unroll
          for (int c = 0; c < 3; ++c) {
            int sum = 0;
#pragma unroll
            for (int dy = -1; dy < 2; ++dy) {
              int sum_row = 0;
#pragma unroll
              for (int dx = -1; dx < 2; ++dx) {
                sum_row += in_window[c + dy * 18 + dx * 3 + lane_x * 3 + lane_y * 18 + 21];
              }
              sum += sum_row;
            }
            const float blurred_factor = (float)sum;
            const float pixel = in_window[c + lane_x * 3 + lane_y * 18 + 21];
            const float sharp = __fmaf_rn(strength, __fmaf_rn(-blurred_factor, 1.0f / 9.0f, pixel), pixel);
            out_tile[c + lane_x * 3 + lane_y * 12] = (unsigned char)fminf(fmaxf(sharp, 0.0f), 255.0f);
          }
        }
      }
#pragma unroll
      for (int row = 0; row < 6; ++row) {
        warpsmith::store_shifted<12, 4>(&out[(long long)(y0 + row) * width * 3 + (long long)x0 * 3],
                                        &out_tile[row * 12]);
      }
    }
  } else {
    int point = (int)(((blockIdx.y * gridDim.x + blockIdx.x) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x);
    if (point < border_points) {
      int x = 0;
      int y = 0;
      if (point < (y_end - y_tiles * 6) * x_end) {
        x = point % x_end;
        y = point / x_end;
        if (y >= 1) {
          y += y_tiles * 6;
        }
      } else {
        point -= (y_end - y_tiles * 6) * x_end;
        x = point % (x_end - x_tiles * 4);
        if (x >= 4) {
          x += x_tiles * 4;
        }
        y = point / (x_end - x_tiles * 4) + 1;
      }
      for (int c = 0; c < 3; ++c) {
        int sum = 0;
        for (int dy = -1; dy < 2; ++dy) {
          for (int dx = -1; dx < 2; ++dx) {
            const int nx = min(max(x + dx, 0), width - 1);
            const int ny = min(max(y + dy, 0), height - 1);
            sum += in[(ny * width + nx) * 3 + c];
          }
        }
        const float blurred_factor = (float)sum;
        const float pixel = in[(y * width + x) * 3 + c];
        const float sharp = __fmaf_rn(strength, __fmaf_rn(-blurred_factor, 1.0f / 9.0f, pixel), pixel);
        out[(y * width + x) * 3 + c] = (unsigned char)fminf(fmaxf(sharp, 0.0f), 255.0f);
      }
    }
  }
}

static bool try_sharpen_fast_2(dim3 grid, dim3 block, size_t shared, cudaStream_t stream, unsigned char *in,
                               unsigned char *out, int width, int height, int radius, float strength) {
  if (shared > 0 || !warpsmith::valid_geometry(grid, block))
    return warpsmith::requires_that("CUDA reports errors as it would for the original");
  if (radius != 1) return warpsmith::requires_that("the launch is the one that the kernel was specialised for");
  if ((long long)grid.x * block.x > 2147418112) return warpsmith::requires_that("positions fit an int");
  const long long x_end = ::min((long long)grid.x * block.x, (long long)width);
  if (block.z != 1 || grid.z != 1)
    return warpsmith::requires_that("the launch has the shape that the kernel was written for");
  const long long y_end = ::min((long long)grid.y * block.y, (long long)height);
  const long long x_inner_end = ::min(x_end, (long long)width - 1);
  const long long y_inner_end = ::min(y_end, (long long)height - 1);
  const long long out_from = (long long)out + ((long long)width * 3 + 3);
  if (x_end <= 0 || y_end <= 0 || x_inner_end < 2 || y_inner_end < 2) return warpsmith::requires_that("there is work");
  const long long out_to = (long long)out + ((y_inner_end - 1) * width * 3 + x_inner_end * 3);
  const long long in_from = (long long)in;
  const long long in_to = (long long)in + (y_inner_end * width * 3 + x_inner_end * 3 + 3);
  const long long x_tiles = (x_inner_end - 6) / 4;
  if (out_to > in_from && in_to > out_from) return warpsmith::requires_that("the buffers do not overlap");
  const long long y_tiles = (y_inner_end - 1) / 6;
  const long long blocks_x = (x_tiles + 31) / 32;
  const long long blocks_y = (y_tiles + 3) / 4;
  if (x_tiles <= 0 || y_tiles <= 0) return warpsmith::requires_that("there is a whole tile");
  const long long border_points = y_end * x_end - y_tiles * x_tiles * 24;
  if (blocks_x * 128 + border_points > 2147418112) return warpsmith::requires_that("positions fit an int");
  const long long border_slices = (blocks_x * 128 + border_points - 1) / (blocks_x * 128);
  if (blocks_y + border_slices > 65535) return warpsmith::requires_that("CUDA accepts the new grid");
  if (y_tiles * x_tiles * 48 < y_end * x_end || x_tiles * 2 < 32)
    return warpsmith::requires_that("most threads of the new launch have a whole tile");
  if (y_end * x_end < 222827) return warpsmith::requires_that("the launch is large enough to gain");
  if (!warpsmith::is_enabled()) return warpsmith::requires_that("WARPSMITH_ORIGINAL is not set");
  if (!warpsmith::fuses_as_for(90, 90))
    return warpsmith::requires_that("nvcc, its target and its float flags are as they were");
  sharpen_fast_2<<<dim3((unsigned)blocks_x, (unsigned)(blocks_y + border_slices)), dim3(32, 4), shared, stream>>>(
      (const unsigned char *)in, (unsigned char *)out, width, height, strength, (int)x_end, (int)y_end, (int)x_tiles,
      (int)y_tiles, (int)border_points, (int)border_slices);
  return true;
}

static void launch_sharpen(dim3 grid, dim3 block, size_t shared, cudaStream_t stream, unsigned char *in,
                           unsigned char *out, int width, int height, int radius, float strength) {
  if (try_sharpen_fast(grid, block, shared, stream, in, out, width, height, radius, strength)) return;
  if (try_sharpen_fast_2(grid, block, shared, stream, in, out, width, height, radius, strength)) return;
  static bool warpsmith_is_told;
  warpsmith::explain(&warpsmith_is_told, "sharpen", grid, block);
  sharpen<<<grid, block, shared, stream>>>(in, out, width, height, radius, strength);
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  int width = options.integer("width", 4896), height = options.integer("height", 4188);
  int radius = options.integer("radius", 1);
  float strength = options.real("strength", 2.3f);
  std::vector<unsigned char> image = random.image(width, height, 3);
  unsigned char *d_in, *d_out;
  CHECK(cudaMalloc(&d_in, image.size()));
  CHECK(cudaMalloc(&d_out, image.size()));
  CHECK(cudaMemcpy(d_in, image.data(), image.size(), cudaMemcpyHostToDevice));
  CHECK(cudaMemset(d_out, 0, image.size()));
  dim3 block(16, 16);
  dim3 grid((width + block.x - 1) / block.x, (height + block.y - 1) / block.y);

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    launch_sharpen(grid, block, 0, 0, d_in, d_out, width, height, radius, strength);
    watch.stop();
  }
  watch.print();
  save(options, d_out, image.size());
}
