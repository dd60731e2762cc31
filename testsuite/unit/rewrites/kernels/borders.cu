// Windows, and the ways in which they treat the edge of an image.

// Each border_ kernel sums a 3 x 3 window, or its cross.
#define BORDER(name) __global__ void name(const float *in, float *out, int w, int h)
#define SUM_WINDOW(...)                                                                                                \
  float sum = 0;                                                                                                       \
  for (int dy = -1; dy <= 1; dy++)                                                                                     \
    for (int dx = -1; dx <= 1; dx++) {                                                                                 \
      __VA_ARGS__;                                                                                                     \
    }                                                                                                                  \
  out[y * w + x] = sum
BORDER(border_clamp) {
  PIXEL(x, y);
  SUM_WINDOW(sum += in[min(max(y + dy, 0), h - 1) * w + min(max(x + dx, 0), w - 1)]);
}
BORDER(border_clamp_helper) {
  PIXEL(x, y);
  SUM_WINDOW(sum += in[clampTo(y + dy, 0, h - 1) * w + clampTo(x + dx, 0, w - 1)]);
}
BORDER(border_clamp_by_if) {
  PIXEL(x, y);
  SUM_WINDOW(int u = x + dx, v = y + dy; if (u < 0) u = 0; if (u >= w) u = w - 1; if (v < 0) v = 0;
             else if (v > h - 1) v = h - 1; sum += in[v * w + u]);
}
BORDER(border_clamp_by_floats) {
  PIXEL(x, y);
  SUM_WINDOW(int u = fminf(fmaxf(x + dx, 0), w - 1), v = fminf(fmaxf(y + dy, 0), h - 1); sum += in[v * w + u]);
}
BORDER(border_test) {
  PIXEL(x, y);
  SUM_WINDOW(int u = x + dx, v = y + dy; if (u >= 0 && u < w && v > -1 && v < h) sum += in[v * w + u]);
}
BORDER(border_continue) {
  PIXEL(x, y);
  SUM_WINDOW(int u = x + dx, v = y + dy; if (u < 0 || u >= w || v < 0 || v >= h) continue; sum += in[v * w + u]);
}
BORDER(border_zero) {
  PIXEL(x, y);
  SUM_WINDOW(int u = x + dx, v = y + dy; sum += u < 0 || u >= w || v < 0 || v >= h ? 0.f : in[v * w + u]);
}
BORDER(border_bitwise_test) {
  PIXEL(x, y);
  SUM_WINDOW(int u = x + dx, v = y + dy; if ((u >= 0) & (u < w) & (v >= 0) & (v < h)) sum += in[v * w + u]);
}
BORDER(border_unsigned_test) {
  PIXEL(x, y);
  SUM_WINDOW(unsigned u = x + dx, v = y + dy; if (u < w && v < h) sum += in[v * w + u]);
}
BORDER(border_unsigned_position) {
  unsigned x = GLOBAL_X, y = GLOBAL_Y;
  if (x >= w || y >= h) return;
  SUM_WINDOW(int u = x + dx, v = y + dy; if (u >= 0 && u < w && v >= 0 && v < h) sum += in[v * w + u]);
}
BORDER(border_size_t_position) {
  size_t x = GLOBAL_X, y = GLOBAL_Y;
  if (x >= w || y >= h) return;
  SUM_WINDOW(size_t u = x + dx, v = y + dy; if (u < w && v < h) sum += in[v * w + u]);
}
BORDER(border_flat_test) {
  PIXEL(x, y);
  SUM_WINDOW(int at = (y + dy) * w + x + dx; if (at >= 0 && at < w * h) sum += in[at]);
}
BORDER(border_flat_unsigned_test) {
  PIXEL(x, y);
  SUM_WINDOW(unsigned at = (y + dy) * w + x + dx; if (at < w * h) sum += in[at]);
}
BORDER(border_wrap) {
  PIXEL(x, y);
  SUM_WINDOW(sum += in[(y + dy + h) % h * w + (x + dx + w) % w]);
}
BORDER(border_wrap_twice) {
  PIXEL(x, y);
  SUM_WINDOW(sum += in[((y + dy) % h + h) % h * w + ((x + dx) % w + w) % w]);
}
BORDER(wrap_by_mask) {
  PIXEL(x, y);
  SUM_WINDOW(sum += in[((y + dy) & (h - 1)) * w + ((x + dx) & (w - 1))]);
}
__global__ void hashes_its_position(int *out, size_t h) {
  size_t y = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (y < h)
    for (size_t x = 2; x < 16; ++x) out[y * 16 + x] = (x * 2654435761u + y * 19349663u) * 2654435761u % 16;
}
BORDER(border_mirror) {
  PIXEL(x, y);
  SUM_WINDOW(int u = abs(x + dx), v = abs(y + dy); if (u >= w) u = 2 * w - u - 2; if (v >= h) v = 2 * h - v - 2;
             sum += in[v * w + u]);
}
__device__ int reflect(int at, int size) {
  while (at < 0 || at >= size) at = at < 0 ? -at - 1 : 2 * size - at - 1;
  return at;
}
BORDER(rough_border_mirror_by_loop) {
  PIXEL(x, y);
  SUM_WINDOW(sum += in[reflect(y + dy, h) * w + reflect(x + dx, w)]);
}
BORDER(border_centre) {
  PIXEL(x, y);
  SUM_WINDOW(int u = x + dx, v = y + dy; if (u < 0 || u >= w || v < 0 || v >= h) u = x, v = y; sum += in[v * w + u]);
}
__device__ float pixelOrZero(const float *in, int x, int y, int w, int h) {
  if (x < 0 || x >= w) return 0;
  if (y < 0 || y >= h) return 0;
  return in[y * w + x];
}
BORDER(border_fetch_helper) {
  PIXEL(x, y);
  SUM_WINDOW(sum += pixelOrZero(in, x + dx, y + dy, w, h));
}
BORDER(border_own_branch) {
  PIXEL(x, y);
  if (x == 0 || y == 0 || x == w - 1 || y == h - 1) {
    out[y * w + x] = 0;
    return;
  }
  SUM_WINDOW(sum += in[(y + dy) * w + x + dx]);
}
BORDER(border_clamped_bounds) {
  PIXEL(x, y);
  float sum = 0;
  for (int v = max(y - 1, 0); v <= min(y + 1, h - 1); v++)
    for (int u = max(x - 1, 0); u <= min(x + 1, w - 1); u++) sum += in[v * w + u];
  out[y * w + x] = sum;
}
BORDER(border_absolute_window) {
  PIXEL(x, y);
  float sum = 0;
  for (int v = y - 1; v <= y + 1; v++)
    for (int u = x - 1; u < x + 2; u++)
      if (u >= 0 && u < w && v >= 0 && v < h) sum += in[v * w + u];
  out[y * w + x] = sum;
}
BORDER(border_test_in_condition) {
  PIXEL(x, y);
  float sum = 0;
  for (int v = max(y - 1, 0); v <= y + 1 && v < h; v++)
    for (int u = max(x - 1, 0); u <= x + 1 && u < w; u++) sum += in[v * w + u];
  out[y * w + x] = sum;
}
BORDER(rough_border_break) {
  PIXEL(x, y);
  SUM_WINDOW(if (x + dx >= w || y + dy >= h) break; if (x + dx >= 0 && y + dy >= 0) sum += in[(y + dy) * w + x + dx]);
}
BORDER(border_counting_down) {
  PIXEL(x, y);
  float sum = 0;
  for (int j = 2; j >= 0; j--)
    for (int i = 2; i >= 0; --i) sum += in[clampTo(y + 1 - j, 0, h - 1) * w + clampTo(x + 1 - i, 0, w - 1)];
  out[y * w + x] = sum;
}
BORDER(border_one_loop) {
  PIXEL(x, y);
  float sum = 0;
  for (int k = 0; k < 9; k++) sum += in[clampTo(y + k / 3 - 1, 0, h - 1) * w + clampTo(x + k % 3 - 1, 0, w - 1)];
  out[y * w + x] = sum;
}
BORDER(border_own_counters) {
  PIXEL(x, y);
  float sum = 0;
  int dx = -1, dy = -1;
  for (int k = 0; k < 9; k++) {
    if (x + dx >= 0 && x + dx < w && y + dy >= 0 && y + dy < h) sum += in[(y + dy) * w + x + dx];
    if (++dx > 1) dx = -1, dy++;
  }
  out[y * w + x] = sum;
}
BORDER(border_offset_table) {
  PIXEL(x, y);
  const int dx[4] = {-1, 1, 0, 0}, dy[4] = {0, 0, -1, 1};
  float sum = 0;
  for (int k = 0; k < 4; k++) sum += in[clampTo(y + dy[k], 0, h - 1) * w + clampTo(x + dx[k], 0, w - 1)];
  out[y * w + x] = sum;
}
BORDER(border_no_loop) {
  PIXEL(x, y);
  int at = y * w + x, west = x == 0 ? at : at - 1, east = x == w - 1 ? at : at + 1;
  int north = y ? at - w : at, south = y != h - 1 ? at + w : at;
  out[at] = in[west] + in[east] + in[north] + in[south];
}
BORDER(border_subtracted_tests) {
  PIXEL(x, y);
  out[y * w + x] =
      in[y * w + x - (x > 0)] + in[y * w + x + (x < w - 1)] + in[(y - (y > 0)) * w + x] + in[(y + (y + 1 < h)) * w + x];
}
BORDER(border_short_position) {
  short x = GLOBAL_X, y = GLOBAL_Y;
  if (x >= w || y >= h) return;
  SUM_WINDOW(sum += in[clampTo(y + dy, 0, h - 1) * w + clampTo(x + dx, 0, w - 1)]);
}
BORDER(border_int2_position) {
  const int2 p = make_int2(GLOBAL_X, GLOBAL_Y);
  if (p.x >= w || p.y >= h) return;
  const int x = p.x, y = p.y;
  SUM_WINDOW(int2 q = make_int2(clampTo(p.x + dx, 0, w - 1), clampTo(p.y + dy, 0, h - 1)); sum += in[q.y * w + q.x]);
}
BORDER(border_clamped_thread) {
  int x = min((int)GLOBAL_X, w - 1), y = min((int)GLOBAL_Y, h - 1);
  SUM_WINDOW(sum += in[clampTo(y + dy, 0, h - 1) * w + clampTo(x + dx, 0, w - 1)]);
}
BORDER(border_flat_guard) {
  int x = GLOBAL_X, y = GLOBAL_Y;
  if (y * w + x >= w * h) return;
  SUM_WINDOW(sum += in[clampTo(y + dy, 0, h - 1) * w + clampTo(x + dx, 0, w - 1)]);
}
__global__ void border_unsigned_sizes(const float *in, float *out, unsigned w, unsigned h) {
  PIXEL(x, y);
  SUM_WINDOW(sum += in[min(max(y + dy, 0), h - 1) * w + min(max(x + dx, 0), w - 1)]);
}
__global__ void border_size_t_sizes(const float *in, float *out, size_t w, size_t h) {
  PIXEL(x, y);
  SUM_WINDOW(int u = x + dx, v = y + dy; if (u >= 0 && u < w && v >= 0 && v < h) sum += in[v * w + u]);
}
struct View {
  float *data;
  size_t pitch;
  int w, h;
  __device__ float &at(int x, int y) const { return ((float *)((char *)data + y * pitch))[x]; }
};
__global__ void border_view(View in, float *out, int w, int h) {
  PIXEL(x, y);
  SUM_WINDOW(sum += in.at(clampTo(x + dx, 0, in.w - 1), clampTo(y + dy, 0, in.h - 1)));
}

__global__ void blur(const float *in, float *out, int w, int h, int r) {
  PIXEL(x, y);
  float sum = 0;
  for (int dy = -r; dy <= r; dy++)
    for (int dx = -r; dx <= r; dx++) sum += in[clampTo(y + dy, 0, h - 1) * w + clampTo(x + dx, 0, w - 1)];
  out[y * w + x] = sum;
}
__global__ void halves(const float *in, float *out, int n) {
  int i = GLOBAL_X;
  if (i < n) out[i] = i < n / 2 ? in[i] : -in[i];
}
__global__ void gather_clamped(const int *in, int *out, int n) {
  int i = GLOBAL_X;
  if (i < n) out[i] = in[clampTo(in[i], 0, n - 1)];
}
