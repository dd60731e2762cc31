// What a block can stage in shared memory, or read through a texture.

// Each matrix_ kernel multiplies an h x n matrix by an n x w one.
#define PRODUCT(name, T) __global__ void name(const T *a, const T *b, T *out, int w, int h, int n)
PRODUCT(matrix_usual, float) {
  PIXEL(x, y);
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * w + x];
  out[y * w + x] = sum;
}
PRODUCT(matrix_in_memory, float) {
  PIXEL(x, y);
  out[y * w + x] *= 2;
  for (int k = 0; k < n; k++) out[y * w + x] += a[y * n + k] * b[k * w + x];
}
PRODUCT(matrix_transposed, double) {
  PIXEL(x, y);
  double sum = 0;
  for (int k = 0; k < n; k++) sum += a[k * h + y] * b[x * n + k];
  out[y * w + x] = sum;
}
PRODUCT(matrix_by_pointers, int) {
  PIXEL(x, y);
  const int *row = a + y * n, *column = b + x;
  int least = row[0] + 1000;
  for (int k = 0; k < n; k++, column += w) least = min(least, *row++ + *column);
  out[y * w + x] = least;
}
PRODUCT(matrix_in_batches, float) {
  PIXEL(x, y);
  float sum = 0;
  for (int batch = 0; batch < w / 40; batch++)
    for (int k = 0; k < n; k++) sum += a[(batch * h + y) * n + k] * b[k * w + x];
  out[y * w + x] = sum;
}

__global__ void turned_usual(const float *in, float *out, int w, int h) {
  PIXEL(x, y);
  out[x * h + y] = in[y * w + x];
}
__global__ void turned_reading(const short *in, short *out, int w, int h) {
  PIXEL(x, y);
  out[y * w + x] = in[x * h + y];
}
__global__ void turned_and_added(const float *in, const float *other, float *out, int w, int h) {
  PIXEL(x, y);
  out[y * w + x] = other[y * w + x] + in[y + h * x];
}

__global__ void one_channel_turned(const float *in, float *out, int w, int h) {
  PIXEL(x, y);
  out[y * w + x] = in[4 * (x * h + y) + 1];
}

__global__ void halo_box(const float *in, float *out, int w, int h) {
  PIXEL(x, y);
  float sum = 0;
  for (int j = -2; j <= 2; j++)
    for (int i = -2; i <= 2; i++) sum += in[clampTo(y + j, 0, h - 1) * w + clampTo(x + i, 0, w - 1)];
  out[y * w + x] = sum;
}
__global__ void halo_star(const uchar *in, uchar *out, int w, int h) {
  PIXEL(x, y);
  if (x == 0 || y == 0 || x == w - 1 || y == h - 1) return;
  const uchar *at = in + y * w + x;
  out[y * w + x] = at[-w] + at[-1] + at[1] + at[w] - 4 * at[0];
}
__global__ void halo_streamed(const float *in, float *out, int w, int h) {
  PIXEL(x, y);
  float sum = 0;
  for (int j = 0; j < 7; j++)
    for (int i = 0; i < 7; i++) sum += in[(y + j) * (w + 8) + x + i] * (i - j);
  out[y * w + x] = sum;
}
__global__ void volume_star(const float *in, float *out, int w, int h, int n) {
  int x = GLOBAL_X + 1, y = GLOBAL_Y + 1, z = blockIdx.z * blockDim.z + threadIdx.z + 1;
  if (x >= w - 1 || y >= h - 1 || z >= n - 1) return;
  int at = (z * h + y) * w + x;
  out[at] = in[at - 1] + in[at + 1] + in[at - w] + in[at + w] + in[at - w * h] + in[at + w * h];
}
__global__ void walk_taps(const float *in, const float *taps, float *out, int n, int w) {
  ELEMENT(i);
  float sum = 0;
  for (int k = 0; k < w; k++) sum += taps[k] * in[i + w - k];
  out[i] = sum;
}
__global__ void walk_all_pairs(const float2 *in, float *out, int n, int w) {
  ELEMENT(i);
  float nearest = 1e9f;
  for (int k = 0; k < w; k++) nearest = fminf(nearest, in[k].x * in[i].y - in[k].y);
  out[i] = nearest;
}
__global__ void smooths_in_place(float *out, int w, int h) {
  PIXEL(x, y);
  out[(h + y) * w + x] = out[y * w + x] + out[y * w + x + 1];
}

__global__ void gather_index(const float *in, const int *where, float *out, int n) {
  ELEMENT(i);
  out[i] = in[where[i]];
}
__global__ void gather_twice(const uchar *in, uchar *out, int n) {
  ELEMENT(i);
  out[i] = in[in[i] * 3];
}
__global__ void gather_doubles(const double *in, double *out, int n) {
  ELEMENT(i);
  out[i] = in[i / 3];
}
// Each warp_ kernel reads an image at coordinates that are data, clamped to it.
#define WARP(name, T, ...)                                                                                             \
  __global__ void name(const T *in, const float *flow, T *out, int w, int h) {                                         \
    PIXEL(x, y);                                                                                                       \
    int u = x + (int)flow[y * w + x] / 4, v = y - (int)flow[x] / 8;                                                    \
    out[y * w + x] = __VA_ARGS__;                                                                                      \
  }
WARP(warp_min_max, float, in[min(max(v, 0), h - 1) * w + min(max(u, 0), w - 1)])
WARP(warp_max_min, uchar, in[max(0, min(u, w - 1)) + w * max(0, min(h - 1, v))])
WARP(warp_tests, short, in[clampTo(v, 0, h - 1) * w + clampTo(u, 0, w - 1)])
WARP(warped_short_of_the_edge, float, in[min(max(v, 1), h - 1) * w + min(max(u, 0), w - 1)])

__global__ void levels_by_data(const uchar *in, uchar *out, int n) {
  ELEMENT(i);
  const uchar levels[8] = {3, 40, 70, 99, 160, 200, 230, 250};
  out[i] = levels[in[i] >> 5];
}

// Each alike_ kernel applies one function to every element of a window.
#define WINDOW(name, T) __global__ void name(const T *in, float *out, int w, int h, int r)
WINDOW(alike_root, float) {
  PIXEL(x, y);
  float sum = 0;
  for (int dy = -r; dy <= r; dy++)
    for (int dx = -r; dx <= r; dx++) sum += sqrtf(fabsf(in[clampTo(y + dy, 0, h - 1) * w + clampTo(x + dx, 0, w - 1)]));
  out[y * w + x] = sum;
}
WINDOW(alike_luminance, uchar3) {
  PIXEL(x, y);
  int darkest = 255;
  for (int row = max(y - r, 0); row <= min(y + r, h - 1); row++) {
    for (int column = max(x - r, 0); column <= min(x + r, w - 1); column++) {
      uchar3 p = in[column + w * row];
      int grey = (77 * p.x + 150 * p.y + 29 * p.z) >> 8;
      if (grey < darkest) darkest = grey;
    }
  }
  out[y * w + x] = darkest;
}
WINDOW(alike_slope_backwards, float) {
  PIXEL(x, y);
  if (x < 2 || y < 2 || x >= w - 3 || y >= h - 3) return;
  float sum = 0;
  for (int i = -2; i <= 2; i++) {
    for (int j = -2; j <= 2; j++) {
      const float *p = in + (y - j) * w + x - i;
      sum += (i + 3) * (fabsf(p[1] - p[0]) + fabsf(p[w] - p[0]));
    }
  }
  out[y * w + x] = sum;
}
__device__ inline int greyAt(const uchar *in, int at) { return (in[3 * at] + 2 * in[3 * at + 1] + in[3 * at + 2]) / 4; }
WINDOW(alike_written_out, uchar) {
  PIXEL(x, y);
  if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
  const int at = y * w + x;
  int most = greyAt(in, at);
  most = max(max(max(most, greyAt(in, at - w - 1)), greyAt(in, at - w)), greyAt(in, at - w + 1));
  most = max(max(most, greyAt(in, at - 1)), greyAt(in, at + 1));
  out[at] = max(max(max(most, greyAt(in, at + w - 1)), greyAt(in, at + w)), greyAt(in, at + w + 1));
}
WINDOW(alike_in_one_loop, float) {
  PIXEL(x, y);
  if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
  float sum = 0;
  for (int k = 0; k < 9; k++) sum += 1 / (fabsf(in[(y + k / 3 - 1) * w + x + k % 3 - 1]) + 1);
  out[y * w + x] = sum;
}
__global__ void roots_by_channel(const float *in, float *out, int w, int h) {
  PIXEL(x, y);
  if (x < 2 || y < 2 || x >= w - 2 || y >= h - 2) return;
  for (int channel = 0; channel < 3; channel++) {
    float sum = 0;
    for (int j = -2; j <= 2; j++)
      for (int i = -2; i <= 2; i++) sum += sqrtf(fabsf(in[((y + j) * w + x + i) * 3 + channel]));
    out[(y * w + x) * 3 + channel] = sum;
  }
}
__global__ void best_disparity(const uchar3 *left, const uchar3 *right, int *out, int w, int h, int n) {
  PIXEL(x, y);
  if (x + 2 >= w || y + 2 >= h) return;
  int least = 1 << 30;
  for (int shift = 0; shift < n; shift++) {
    int cost = 0;
    for (int dy = 0; dy < 3; dy++) {
      for (int dx = 0; dx < 3; dx++) {
        uchar3 a = left[(y + dy) * w + x + dx], b = right[(y + dy) * w + x + dx + shift];
        cost += abs(a.x - b.x) + abs(a.y - b.y) + abs(a.z - b.z);
      }
    }
    least = min(least, cost * 1024 + shift);
  }
  out[y * w + x] = least;
}
WINDOW(unlike_at_the_corners, uchar) {
  PIXEL(x, y);
  if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
  const int at = y * w + x;
  out[at] = max(max(max(max(greyAt(in, at), greyAt(in, at - 1)), greyAt(in, at + 1)), greyAt(in, at - w)),
                greyAt(in, at + w));
}
WINDOW(unlike_by_the_centre, float) {
  PIXEL(x, y);
  float sum = 0;
  for (int dx = 0; dx < 9; dx++) sum += sqrtf(fabsf(in[y * w + x + dx] - in[y * w + x]));
  out[y * w + x] = sum;
}
WINDOW(unlike_under_a_test, float) {
  PIXEL(x, y);
  float sum = 0;
  for (int dx = 0; dx < 9; dx++)
    if (sum < 20) sum += sqrtf(fabsf(in[y * w + x + dx]));
  out[y * w + x] = sum;
}
WINDOW(unlike_by_a_guarded_division, int) {
  PIXEL(x, y);
  int sum = 0;
  for (int dx = 0; dx < 9; dx++) {
    const int value = in[y * w + x + dx];
    if (value != 0) sum += (1000 / value + 3) * 7 % 11;
  }
  out[y * w + x] = sum;
}
WINDOW(unlike_with_gaps, float) {
  PIXEL(x, y);
  float sum = 0;
  for (int dx = 0; dx < 18; dx += 2) sum += sqrtf(fabsf(in[y * w + x + dx]));
  out[y * w + x] = sum;
}
WINDOW(unlike_in_being_cheap, float) {
  PIXEL(x, y);
  float sum = 0;
  for (int dx = 0; dx < 9; dx++) sum += fabsf(in[y * w + x + dx]);
  out[y * w + x] = sum;
}
