// Everyday image kernels, which take several rewrites at once.

#define BYTES(name) __global__ void image_##name(const uchar *in, uchar *out, int w, int h, int c, int r)
#define WINDOW(r)                                                                                                      \
  for (int j = -r; j <= r; j++)                                                                                        \
    for (int i = -r; i <= r; i++)
#define CLAMPED in[clampTo(y + j, 0, h - 1) * w + clampTo(x + i, 0, w - 1)]
BYTES(mean_of_channels) {
  PIXEL(x, y);
  for (int channel = 0; channel < c; channel++) {
    int sum = 0, count = 0;
    WINDOW(1)
    if (x + i >= 0 && x + i < w && y + j >= 0 && y + j < h) sum += in[((y + j) * w + x + i) * c + channel],
        count++;
    out[(y * w + x) * c + channel] = sum / count;
  }
}
BYTES(three_levels) {
  PIXEL(x, y);
  int at = y * w + x;
  if (in[at] > 200)
    out[at] = 255;
  else if (in[at] < 50)
    out[at] = 0;
  else
    out[at] = in[at];
}
BYTES(colour_key) {
  PIXEL(x, y);
  int at = (y * w + x) * 3;
  out[y * w + x] = in[at] > 90 && in[at + 1] > 20 && in[at + 2] < 200 ? 255 : 0;
}
BYTES(life) {
  PIXEL(x, y);
  int alive = 0;
  WINDOW(1) {
    if (i == 0 && j == 0) continue;
    alive += in[(y + j + h) % h * w + (x + i + w) % w] & 1;
  }
  if (in[y * w + x] & 1)
    out[y * w + x] = alive == 2 || alive == 3;
  else
    out[y * w + x] = alive == 3;
}
BYTES(dilate_disc) {
  PIXEL(x, y);
  uchar most = 0;
  WINDOW(r) if (i * i + j * j <= r * r) most = max(most, CLAMPED);
  out[y * w + x] = most;
}
BYTES(erode_early) {
  PIXEL(x, y);
  WINDOW(1) if (CLAMPED < 20) {
    out[y * w + x] = 0;
    return;
  }
  out[y * w + x] = 255;
}
BYTES(median) {
  PIXEL(x, y);
  uchar v[9];
  int count = 0;
  WINDOW(1) if (x + i >= 0 && x + i < w && y + j >= 0 && y + j < h) v[count++] = in[(y + j) * w + x + i];
  for (int a = 0; a < count - 1; a++)
    for (int b = 0; b < count - 1 - a; b++)
      if (v[b] > v[b + 1]) exchange(v[b], v[b + 1]);
  out[y * w + x] = v[count / 2];
}
BYTES(halve) {
  int x = GLOBAL_X, y = GLOBAL_Y;
  if (x >= w / 2 || y >= h / 2) return;
  const uchar *p = in + 2 * y * w + 2 * x;
  out[y * (w / 2) + x] = (p[0] + p[1] + p[w] + p[w + 1]) / 4;
}
BYTES(double) {
  PIXEL(x, y);
  out[y * w + x] = in[y / 2 * (w / 2) + x / 2];
}
BYTES(transpose) {
  PIXEL(x, y);
  out[x * h + y] = in[y * w + x];
}
BYTES(flip) {
  PIXEL(x, y);
  for (int k = 0; k < c; k++) out[(y * w + x) * c + k] = in[(y * w + w - 1 - x) * c + k];
}
BYTES(to_planes) {
  PIXEL(x, y);
  for (int k = 0; k < c; k++) out[k * w * h + y * w + x] = in[(y * w + x) * c + k];
}
BYTES(keep_alpha) {
  PIXEL(x, y);
  for (int k = 0; k < 3; k++) out[(y * w + x) * 4 + k] = in[(y * w + x) * 4 + 2 - k];
}
BYTES(bayer) {
  int x = GLOBAL_X, y = GLOBAL_Y, at = y * w + x;
  if (x < 1 || y < 1 || x > w - 2 || y > h - 2) return;
  if (x % 2 == 0 && y % 2 == 0)
    out[at] = in[at];
  else if (x % 2 == 1 && y % 2 == 1)
    out[at] = (in[at - w - 1] + in[at + w + 1]) / 2;
  else
    out[at] = (in[at - 1] + in[at + 1]) / 2;
}
BYTES(loops_over_interior) {
  for (int y = GLOBAL_Y + 1; y < h - 1; y += blockDim.y * gridDim.y)
    for (int x = GLOBAL_X + 1; x < w - 1; x += blockDim.x * gridDim.x)
      out[y * w + x] = in[y * w + x - 1] - in[(y + 1) * w + x];
}
