// Stencils that a loop runs from `in` to `out` and back. A volume has `d` planes.

#define STEP(name) __global__ void name(const float *in, float *out, const float *other, int w, int h, int d)
#define VOXEL(x, y, z)                                                                                                 \
  int x = GLOBAL_X, y = GLOBAL_Y, z = blockIdx.z * blockDim.z + threadIdx.z;                                           \
  if (x >= w || y >= h || z >= d) return

STEP(step_plane_interior) {
  int x = GLOBAL_X + 1, y = GLOBAL_Y + 1, at = y * w + x;
  if (x < w - 1 && y < h - 1) out[at] = in[at - 1] + 2 * in[at + 1] - in[at - w] + in[at + w] - other[at];
}

STEP(step_plane_window) {
  PIXEL(x, y);
  float sum = 0;
  for (int v = -1; v <= 1; ++v)
    for (int u = -1; u <= 1; ++u) sum += (u + 2 * v) * in[clampTo(y + v, 0, h - 1) * w + clampTo(x + u, 0, w - 1)];
  out[y * w + x] = sum / 8;
}

STEP(step_plane_copies_edge) {
  size_t x = GLOBAL_X, y = GLOBAL_Y, at = y * w + x;
  if (x >= w || y >= h) return;
  if (x == 0 || y == 0 || x == w - 1 || y == h - 1)
    out[at] = in[at];
  else
    out[at] = in[at - 1] - in[at + w] + in[at - w + 1];
}

STEP(step_plane_upwind) {
  int y = GLOBAL_X, x = GLOBAL_Y;
  if (x >= 2 && x < w && y < h - 1) out[y * w + x] = in[y * w + x - 2] - in[(y + 1) * w + x] + other[x] + y;
}

STEP(step_volume_interior) {
  VOXEL(x, y, z);
  if (x < 1 || y < 1 || z < 1 || x > w - 2 || y > h - 2 || z > d - 2) return;
  const float *at = in + (z * h + y) * w + x;
  out[(z * h + y) * w + x] = at[-1] - at[1] + at[w] - 2 * at[-w] + at[w * h] - at[-w * h] + other[z];
}

STEP(step_volume_diagonals) {
  VOXEL(x, y, z);
  int at = (z * h + y) * w + x;
  if (x > 0 && y > 0 && z > 0 && x < w - 1 && y < h - 1 && z < d - 1)
    out[at] = in[at + w * h + 1] - in[at - w * h - w] + in[at + w - 1];
}

STEP(step_volume_chosen) {
  VOXEL(x, y, z);
  int here = (z * h + y) * w + x;
  int west = x == 0 ? here : here - 1, south = y == h - 1 ? here : here + w, above = z == d - 1 ? here : here + w * h;
  out[here] = in[west] - in[south] + 2 * in[above] + other[here];
}

STEP(no_step_wraps) { PIXEL(x, y); out[y * w + x] = in[y * w + (x + 1) % w]; }
STEP(no_step_short_index) { PIXEL(x, y); if (x > 0) out[y * w + x] = in[(uchar)(y * w + x - 1)]; }
STEP(no_step_pointwise) { PIXEL(x, y); out[y * w + x] = 2 * in[y * w + x]; }
STEP(no_step_line) { if (GLOBAL_X + 1 < w) out[GLOBAL_X] = in[GLOBAL_X + 1]; }
STEP(no_step_leapfrog) { PIXEL(x, y); out[y * w + x] -= in[y * w + max(x - 1, 0)]; }
STEP(no_step_sometimes) { PIXEL(x, y); if (other[x] > 0) out[y * w + x] = in[y * w + max(x - 1, 0)]; }
STEP(no_step_masked) { PIXEL(x, y); if (x > 0) out[y * w + x] = other[x] > 0 ? in[y * w + x - 1] : 0; }
STEP(no_step_next_row) { PIXEL(x, y); if (y < h - 1) out[y * w + x] = in[y * w + x + 1]; }
STEP(no_step_pairs) { PIXEL(x, y); out[2 * (y * w + x)] = out[2 * (y * w + x) + 1] = in[2 * (y * w + max(x - 1, 0))]; }
STEP(no_step_pitched) { PIXEL(x, y); ((float *)((char *)out + y * (w + 120)))[x] = in[y * w + max(x - 1, 0)]; }
STEP(no_step_bits) { PIXEL(x, y); out[y * w + x] = ((const short *)in)[y * w + max(x - 1, 0)]; }
STEP(no_step_counts) { PIXEL(x, y); out[y * w + x] = in[y * w + max(x - 1, 0)]; atomicAdd((int *)other, 1); }
STEP(no_step_waits) { __syncthreads(); PIXEL(x, y); out[y * w + x] = in[y * w + max(x - 1, 0)]; }

STEP(no_step_scans) {
  PIXEL(x, y);
  float sum = 0;
  for (int u = 0; u < x; ++u) sum += in[y * w + u];
  out[y * w + x] = sum;
}
