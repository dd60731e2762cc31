// Kernels that can tell how their threads are grouped into blocks, and kernels that cannot.

#define REGROUPED(name) __global__ void name(const float *in, float *out, int n)
REGROUPED(regrouped_usual) {
  ELEMENT(i);
  out[i] = in[i] + i;
}
REGROUPED(regrouped_named_parts) {
  const int thread = threadIdx.x, block = blockIdx.x, width = blockDim.x;
  const int start = width * block;
  if (thread + start < n) out[start + thread] = in[thread + start] + 1;
}
REGROUPED(regrouped_wide) {
  const size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] += in[i];
}
REGROUPED(regrouped_grid_stride) {
  for (int i = GLOBAL_X; i < 3 * n; i += gridDim.x * blockDim.x) out[i] += in[i];
}
REGROUPED(regrouped_second_half) {
  const unsigned i = 2 * blockDim.x * gridDim.x - 1 - GLOBAL_X;
  out[i] = in[GLOBAL_X];
}
REGROUPED(regrouped_local_array) {
  ELEMENT(i);
  float window[4];
  for (int k = 0; k < 4; ++k) window[k] = in[i + k];
  out[i] = window[i & 3];
}

REGROUPED(grouped_by_lane) { out[GLOBAL_X] = in[threadIdx.x]; }
REGROUPED(grouped_by_block) { out[GLOBAL_X] = in[blockIdx.x]; }
REGROUPED(grouped_by_size) { out[GLOBAL_X] = in[blockDim.x]; }
REGROUPED(grouped_by_count) { out[GLOBAL_X] = in[gridDim.x]; }
REGROUPED(grouped_by_constant) { out[blockIdx.x * 256 + threadIdx.x] = 1; }
REGROUPED(grouped_by_pairs) { out[2 * blockIdx.x * blockDim.x + threadIdx.x] = 1; }
REGROUPED(grouped_by_narrow_number) {
  const unsigned char block = blockIdx.x;
  out[GLOBAL_X] = in[block * blockDim.x + threadIdx.x];
}
REGROUPED(grouped_by_assertion) {
  assert(blockDim.x == 256);
  out[GLOBAL_X] = 1;
}
REGROUPED(assuming_a_block) {
  __builtin_assume(blockDim.x == 256);
  out[GLOBAL_X] = 1;
}
REGROUPED(voting_lanes) { out[GLOBAL_X] = __any_sync(~0u, in[GLOBAL_X] > 0); }
__global__ void __launch_bounds__(64) bounded_to_64(float *out) { out[GLOBAL_X] = 1; }

__global__ void block_for_each_row(const float *in, float *out, int w, int h) {
  if (GLOBAL_X < w) out[blockIdx.y * w + GLOBAL_X] = in[GLOBAL_X];
}
__global__ void regrouped2d(const float *in, float *out, int w, int h) {
  PIXEL(x, y);
  out[y * w + x] = in[y * w + x] + y;
}
