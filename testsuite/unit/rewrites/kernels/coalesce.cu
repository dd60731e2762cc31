// Launches whose neighbouring threads are far apart in memory, or that hide their rows.

#define IMAGE(name) __global__ void name(const float *in, float *out, int w, int h)
IMAGE(swapped_usual) {
  int row = GLOBAL_X, column = GLOBAL_Y;
  if (row < h && column < w - 1) out[row * w + column] = in[row * w + column + 1] + row;
}
IMAGE(swapped_column_major) {
  PIXEL(x, y);
  out[x * h + y] = in[x * h + y] + x;
}
IMAGE(swapped_unsigned) {
  unsigned row = GLOBAL_X, column = GLOBAL_Y;
  if (row < h && column < w) out[column + w * row] = in[column + w * row] + row;
}
IMAGE(swapped_row_pointer) {
  size_t row = GLOBAL_X, column = GLOBAL_Y;
  if (row >= h || column >= w) return;
  const float *from = in + row * w;
  (out + row * w)[column] = from[column] + row;
}

// Each flat_ kernel takes the difference from the pixel above.
IMAGE(flat_usual) {
  int i = GLOBAL_X;
  if (i >= w * h) return;
  int x = i % w, y = i / w;
  out[i] = in[i] - in[max(y - 1, 0) * w + x];
}
IMAGE(flat_subtracted) {
  int i = GLOBAL_X, y = i / w, x = i - y * w;
  if (y < h) out[i] = in[i] - in[max(y - 1, 0) * w + x];
}
IMAGE(flat_unsigned) {
  unsigned i = GLOBAL_X, x = i % w, y = i / w;
  if (i < w * h) out[i] = in[i] - in[(y > 0 ? y - 1 : 0) * w + x];
}
IMAGE(flat_size_t) {
  size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= (size_t)w * h) return;
  int x = i % w, y = i / w;
  out[i] = in[i] - in[max(y - 1, 0) * w + x];
}
IMAGE(flat_grid_stride) {
  for (int i = GLOBAL_X; i < w * h; i += blockDim.x * gridDim.x) out[i] = in[i] - in[max(i / w - 1, 0) * w + i % w];
}
IMAGE(flat_divided_in_place) {
  int i = GLOBAL_X, at = i;
  if (i >= w * h) return;
  int x = i % w;
  i /= w;
  out[at] = in[at] - in[max(i - 1, 0) * w + x];
}
IMAGE(flat_macro_width) {
  int i = GLOBAL_X, x = i % 1024, y = i / 1024;
  if (y < h) out[i] = in[i] - in[max(y - 1, 0) * 1024 + x];
}
IMAGE(flat_bits) {
  int i = GLOBAL_X, x = i & 1023, y = i >> 10;
  if (y < h) out[i] = in[i] - in[max(y - 1, 0) * 1024 + x];
}
IMAGE(flat_by_columns) {
  int i = GLOBAL_X, x = i / h, y = i % h;
  if (x < w) out[y * w + x] = in[y * w + x] - in[max(y - 1, 0) * w + x];
}

IMAGE(copy_image) {
  PIXEL(x, y);
  out[y * w + x] = in[y * w + x];
}
IMAGE(ramp) {
  PIXEL(x, y);
  out[y * w + x] = in[y * w + x] + y;
}
IMAGE(block_per_row) {
  int y = blockIdx.x, x = threadIdx.x;
  out[y * w + x] = in[y * w + x] + y;
}
IMAGE(block_per_column) {
  int x = blockIdx.x, y = threadIdx.x;
  out[y * w + x] = in[y * w + x] + y;
}
__global__ void channel_per_thread(const uchar *in, uchar *out, int w, int h, int c) {
  int i = GLOBAL_X, channel = i % c, x = i / c % w, y = i / c / w;
  if (i < w * h * c) out[i] = in[i] - in[(y * w + max(x - 1, 0)) * c + channel];
}
IMAGE(walks_row) {
  int y = GLOBAL_X;
  if (y < h)
    for (int x = 0; x < w; x++) out[y * w + x] = 2 * in[y * w + x];
}
IMAGE(scans_row) {
  int y = GLOBAL_X;
  if (y < h)
    for (int x = 1; x < w; x++) out[y * w + x] = out[y * w + x - 1] + in[y * w + x];
}

#define SIZED(name) __global__ void name(const float *in, float *out, int w, int h, int n)
// A thread for each of the n rows of a square.
#define SQUARE_ROW(name, ...)                                                                                          \
  SIZED(name) {                                                                                                        \
    ELEMENT(i);                                                                                                        \
    __VA_ARGS__;                                                                                                       \
  }
SQUARE_ROW(triangle_lower, for (int j = 0; j <= i; j++) out[i * w + j] = in[j * w + i])
SQUARE_ROW(triangle_upper, for (size_t j = i + 1; j < w; ++j) out[j + (size_t)w * i] += in[j] * in[i])
SQUARE_ROW(triangle_mirrored, for (int j = i; j < w; j++) {
  out[i * w + j] = 0;
  for (int k = 0; k < h; k++) out[i * w + j] += in[k * w + i] * in[k * w + j];
  out[j * w + i] = out[i * w + j];
})
SQUARE_ROW(triangle_and_diagonal, out[i * w + i] = 1;
           for (int j = i + 1; j < w; j++) out[j * w + i] = out[i * w + j] = in[i] - in[j])
SQUARE_ROW(triangle_over_its_pivot, for (int j = i + 1; j < w; j++) out[i * w + j] *= out[i * w + i])
SQUARE_ROW(tangled_with_the_diagonal, out[i * w + i] = 1; for (int j = i; j < w; j++) out[i * w + j] += in[j])
SQUARE_ROW(tangled_with_its_pivot, for (int j = i; j < w; j++) out[i * w + j] *= out[i * w + i])
SQUARE_ROW(tangled_by_a_shift, for (int j = i + 1; j < w; j++) out[j * w + i] = out[i * w + j] = out[i * w + j - 1])
SQUARE_ROW(tangled_by_a_mirror, for (int j = 0; j < w; j++) out[i * w + j] += out[i * w + w - 1 - j])
SQUARE_ROW(tangled_by_a_half, for (int j = i; j < w; j++) out[i * w + j / 2] += in[j])
SQUARE_ROW(tangled_by_a_declaration, out[i * w] = in[i]; float first = out[i * w];
           for (int j = 1; j < w; j++) out[i * w + j] = first)
SQUARE_ROW(tangled_by_a_later_store, for (int j = i; j < w; j++) out[i * w + j] = in[j]; out[i * w + w - 1] = 0)
SIZED(chunk_clamped) {
  int first = GLOBAL_X * 64, end = min(first + 64, n);
  for (int j = first; j < end; j++) out[j] = in[j] + 1;
}
SIZED(chunk_whole) {
  unsigned chunk = GLOBAL_X;
  if (chunk < n / w)
    for (unsigned j = chunk * w; j < (chunk + 1) * w; j++) out[j] = in[j] + 1;
}
// The second store dies once the launcher checks that the new axis starts at 0 or later.
SQUARE_ROW(row_with_a_dying_store, for (int j = h; j < w; j++) {
  if (j >= 0) out[i * w + j] = 1;
  else const_cast<float *>(in)[j] = 1;
})
