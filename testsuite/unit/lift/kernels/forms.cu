// Kernels whose IR has a form that later passes rely on.
#include <algorithm>
#include <cmath>
#include <cooperative_groups.h>
#include <limits>
#include <math_constants.h>

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void guards(const unsigned char *in, unsigned char *out, int n) {
  int i = INDEX;
  if (i >= n) return;
  if (in[i] == 0) {
    out[i] = 1;
    return;
  }
  __syncthreads();
  out[i] += 2;
}

__device__ int at(const int *image, int x, int width) { return image[min(max(x, 0), width - 1)]; }
__device__ int mirror(int x, int width) {
  if (x < 0) return -x;
  if (x >= width) return width - 1;
  return x;
}
__global__ void helpers(const int *in, int *out, int n) {
  int i, k = 0;
  for (i = 0; i < n; i++) out[k++] = at(in, i + 1, n) + in[mirror(i, n)];
}

__global__ void vectors(const uchar4 *in, float2 *out, int i) { out[i] = make_float2(in[i].y, 1); }

__global__ void derived(const float *in, float *out, size_t pitch, int y) {
  const float *row = (const float *)((const char *)in + y * pitch);
  float *next = out + y * 4;
  if (in != nullptr) next[1] = __ldg(row + y);
}

__global__ void strides(float *out, int n, size_t size) {
#pragma unroll 1
  for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) out[i] = 0;
#pragma unroll
  for (int i = 0; i < blockDim.x; i++) out[i] = 1;
  for (int i = n - 1; i >= 0; i--) out[i] = 2;
  for (int i = 0; i < size; i++) out[i] = 3;
}

namespace own {
__device__ int min(int a, int b) { return a + b; }
} // namespace own
__global__ void library(float *out, float f, int i) {
  out[0] = std::min(f, 1.0F) + min(f, 2.0F);
  out[1] = std::max(i, 3) + own::min(i, warpSize);
  out[2] = fmaf(f, std::numeric_limits<float>::infinity(), __fmul_rn(f, M_PI_2 / 2 > 0));
}

__global__ void effects(unsigned *bins, int value) {
  unsigned ticket = atomicAdd(bins + 1, 1);
  atomicMax(bins, __shfl_down_sync(ticket, value, 1));
  __threadfence();
}

__global__ void cooperative(float *out) {
  const cooperative_groups::thread_block block = cooperative_groups::this_thread_block();
  float sine;
  __sincosf(out[0], &sine, out + 1);
  cooperative_groups::sync(block);
  out[block.thread_index().y] = signbit(sine) ? CUDART_INF_F : sine;
  cooperative_groups::this_thread_block().sync();
}

struct Plane {
  float *data;
  short size[2];
};
class Gain {
public:
  __device__ float operator()(float value) const { return value * factor_; }

private:
  float factor_;
};
__global__ void __launch_bounds__(128) arguments(int, Plane plane, const float4 *__restrict__ in, Gain gain, int n) {
  n--;
  plane.data[plane.size[1]] = gain(in[n].w);
}

__global__ void indexedArgument(Plane plane, int i) { plane.data[0] = plane.size[i]; }

namespace filters {
__constant__ float mask[3] = {1, 2, 3};
} // namespace filters
__device__ int counter;
__device__ const short kTable[2] = {5, 6};
__global__ void storage(float *out, int i) {
  __shared__ float tile[4][8];
  extern __shared__ float first[];
  extern __shared__ int second[];
  int own[3] = {7};
  out[0] = filters::mask[i] + tile[i][1] + first[0];
  counter = kTable[i] + own[i] + second[1];
}
