// Thread indices, guards and grid-stride loops.

// Each line_ kernel doubles n floats.
#define LINE(name) __global__ void name(const float *in, float *out, int n)
LINE(line_usual) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}
LINE(line_reordered) {
  int i = threadIdx.x + blockDim.x * blockIdx.x;
  if (n > i) out[i] = 2 * in[i];
}
LINE(line_early_return) {
  int i = GLOBAL_X;
  if (i >= n) return;
  out[i] = 2 * in[i];
}
LINE(line_last_index) {
  int i = GLOBAL_X;
  if (!(i <= n - 1)) return;
  out[i] = 2 * in[i];
}
LINE(line_named_guard) {
  int i = GLOBAL_X;
  bool inside = i < n;
  if (inside) out[i] = 2 * in[i];
}
LINE(line_unsigned) {
  unsigned i = GLOBAL_X;
  if (i < n) out[i] = 2 * in[i];
}
LINE(line_size_t) {
  size_t i = GLOBAL_X;
  if (i < n) out[i] = 2 * in[i];
}
LINE(line_widened_first) {
  size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}
LINE(line_long) {
  long i = blockIdx.x * (long)blockDim.x + threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}
LINE(line_in_steps) {
  int i = blockIdx.x;
  i *= blockDim.x;
  i += threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}
LINE(line_in_parts) {
  int t = threadIdx.x, b = blockIdx.x, s = blockDim.x;
  if (b * s + t < n) out[b * s + t] = 2 * in[t + s * b];
}
LINE(line_constant_block) {
  int i = blockIdx.x * 256 + threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}
LINE(line_shifted_block) {
  int i = (blockIdx.x << 8) + threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}
LINE(rough_line_ored_block) {
  int i = (blockIdx.x << 8) | threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}
LINE(line_umul24) {
  int i = __umul24(blockIdx.x, blockDim.x) + threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}
LINE(line_mul24) {
  int i = __mul24(blockIdx.x, blockDim.x) + threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}
LINE(line_derived_pointer) {
  int i = GLOBAL_X;
  const float *p = in + i;
  float *q = &out[i];
  if (i < n) *q = 2 * *p;
}
LINE(line_moved_pointer) {
  int start = blockIdx.x * blockDim.x;
  in += start, out += start;
  if (start + threadIdx.x < n) out[threadIdx.x] = 2 * in[threadIdx.x];
}
LINE(line_folded_grid) {
  int i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}
LINE(line_offset) {
  int i = GLOBAL_X + 1;
  if (i <= n) out[i - 1] = 2 * in[i - 1];
}
LINE(line_ldg) {
  int i = GLOBAL_X;
  if (i < n) out[i] = 2 * __ldg(in + i);
}
LINE(line_else_return) {
  int i = GLOBAL_X;
  if (i < n) {
    out[i] = 2 * in[i];
  } else {
    return;
  }
}
LINE(line_guarded_twice) {
  int i = GLOBAL_X;
  float v = 0;
  if (i < n) v = in[i];
  v *= 2;
  if (i < n) out[i] = v;
}
LINE(line_guarded_select) {
  int i = GLOBAL_X;
  float v = i < n ? in[i] : 0;
  if (i < n) out[i] = 2 * v;
}

// Each stride_ kernel does the same with any grid.
#define STRIDE(name) __global__ void name(const float *in, float *out, int n)
STRIDE(stride_usual) {
  for (int i = GLOBAL_X; i < n; i += blockDim.x * gridDim.x) out[i] = 2 * in[i];
}
STRIDE(stride_named) {
  int first = GLOBAL_X, step = gridDim.x * blockDim.x;
  for (int i = first; i < n; i += step) out[i] = 2 * in[i];
}
STRIDE(stride_while) {
  int i = GLOBAL_X;
  while (i < n) {
    out[i] = 2 * in[i];
    i += blockDim.x * gridDim.x;
  }
}
STRIDE(stride_outer_counter) {
  int i = GLOBAL_X;
  for (; i < n; i += blockDim.x * gridDim.x) out[i] = 2 * in[i];
}
STRIDE(stride_unsigned) {
  for (unsigned i = GLOBAL_X; i < n; i += blockDim.x * gridDim.x) out[i] = 2 * in[i];
}
STRIDE(stride_size_t) {
  for (size_t i = GLOBAL_X; i < n; i += (size_t)blockDim.x * gridDim.x) out[i] = 2 * in[i];
}
STRIDE(stride_size_t_narrow_step) {
  for (size_t i = GLOBAL_X; i < n; i += blockDim.x * gridDim.x) out[i] = 2 * in[i];
}
STRIDE(stride_constant_block) {
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += 256 * gridDim.x) out[i] = 2 * in[i];
}
STRIDE(stride_guarded) {
  int first = GLOBAL_X;
  if (first >= n) return;
  for (int i = first; i < n; i += blockDim.x * gridDim.x) out[i] = 2 * in[i];
}
STRIDE(rough_stride_by_base) {
  for (int base = blockIdx.x * blockDim.x; base < n; base += blockDim.x * gridDim.x) {
    int i = base + threadIdx.x;
    if (i < n) out[i] = 2 * in[i];
  }
}

#define EACH(i) for (int i = GLOBAL_X; i < n; i += blockDim.x * gridDim.x)
__global__ void trips_in_place(float *out, int n) { EACH(i) out[i] *= 2; }
__global__ void trips_in_two_dimensions(const float *in, float *out, int w, int h) {
  for (int y = GLOBAL_Y; y < h; y += blockDim.y * gridDim.y)
    for (int x = GLOBAL_X; x < w; x += blockDim.x * gridDim.x) out[y * w + x] = 2 * in[y * w + x];
}
__global__ void trips_count(const uchar *in, int *bins, int n) { EACH(i) atomicAdd(&bins[in[i]], 1); }
__global__ void columns_of_all_rows(const float *in, float *out, int n, int r, int w) {
  EACH(i) for (int row = 1; row < r; ++row) out[row * w + i] = out[(row - 1) * w + i] + in[i];
}
__global__ void columns_by_a_pointer(const float *in, float *out, int n, int r, int w) {
  EACH(i) {
    float *column = out + i;
    for (size_t row = 0; row < r; ++row) column[row * w] += in[row];
  }
}
__global__ void tied_by_the_next_column(float *out, int n, int r) {
  EACH(i) for (int row = 0; row < r; ++row) out[row * n + i + 512] = out[row * n + i] + 1;
}
__global__ void row_in_each_block(const float *in, float *out, int w) {
  float sum = 0;
  for (int x = threadIdx.x; x < w; x += blockDim.x) out[blockIdx.x * w + x] = sum += in[blockIdx.x * w + x];
}
__global__ void tied_by_a_sum(const float *in, float *out, int n) {
  float sum = 0;
  EACH(i) out[i] = sum += in[i];
}
__global__ void tied_by_the_last_trip(float *out, int n) { EACH(i) out[i + blockDim.x * gridDim.x] = out[i] + 1; }
__global__ void tied_by_one_place(const float *in, float *out, int n) { EACH(i) out[GLOBAL_X] += in[i]; }
__global__ void tied_by_a_scatter(const int *in, int *out, int n) { EACH(i) out[in[i]] = i; }
__global__ void tied_by_an_exchange(const int *in, int *out, int n) { EACH(i) atomicExch(&out[in[i]], i); }
__global__ void tied_by_a_ticket(int *next, int *out, int n) { EACH(i) out[i] = atomicAdd(next, 1); }
__global__ void tied_by_another_step(const float *in, float *out, int n) {
  for (int i = GLOBAL_X; i < n; i += 2 * blockDim.x * gridDim.x) out[i] = in[i];
}

__global__ void unguarded(const float *in, float *out) { out[GLOBAL_X] = 2 * in[GLOBAL_X]; }
__global__ void inner_points(const float *in, float *out, int n) {
  int i = GLOBAL_X;
  if (i > 0 && i < n - 1) out[i] = in[i - 1] + in[i + 1];
}
__global__ void marks_blocks(int *out, int n) {
  int i = GLOBAL_X;
  if (i < n) out[i] = blockIdx.x * 1000 + threadIdx.x;
}
__global__ void stores_before_guard(float *out, float *flags, int n) {
  int i = GLOBAL_X;
  flags[i] = 0;
  if (i < n) out[i] = 1;
}
__global__ void __launch_bounds__(256) bounded(const float *in, float *out, int n) {
  int i = GLOBAL_X;
  if (i < n) out[i] = in[i];
}

__global__ void with_barrier(const float *in, float *out) {
  float v = in[GLOBAL_X];
  __syncthreads();
  out[GLOBAL_X] = v;
}
__global__ void with_shuffle(const float *in, float *out) { out[GLOBAL_X] = __shfl_down_sync(~0u, in[GLOBAL_X], 1); }
__global__ void with_shared(const float *in, float *out) {
  extern __shared__ float scratch[];
  scratch[threadIdx.x] = in[GLOBAL_X];
  out[GLOBAL_X] = scratch[threadIdx.x];
}
__global__ void with_lock(int *lock, int *out) {
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  out[GLOBAL_X] = 1;
  atomicExch(lock, 0);
}
