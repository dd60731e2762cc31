// Kernels that keep data in shared memory, for blocks of 16 x 16 threads unless they say otherwise.

#define SIDE 16
#define TX ((int)threadIdx.x)
#define TY ((int)threadIdx.y)
#define PADDED(row, column) ((row) >= 0 && (row) < h && (column) >= 0 && (column) < w ? in[(row) * w + (column)] : 0.0f)
// Sums the 3 x 3 cells from the thread's own on.
#define SUM_OF_NINE(cell)                                                                                              \
  float sum = 0;                                                                                                       \
  for (int dy = 0; dy < 3; ++dy)                                                                                       \
    for (int dx = 0; dx < 3; ++dx) sum += cell;

__global__ void ghosts_by_nested_loops(const float *in, float *out, int w, int h) {
  __shared__ float tile[SIDE + 2][SIDE + 2];
  int left = blockIdx.x * blockDim.x, top = blockIdx.y * blockDim.y;
  for (int i = threadIdx.y; i < SIDE + 2; i += blockDim.y)
    for (int j = threadIdx.x; j < SIDE + 2; j += blockDim.x) tile[i][j] = PADDED(top + i - 1, left + j - 1);
  __syncthreads();
  PIXEL(x, y);
  SUM_OF_NINE(tile[threadIdx.y + dy][threadIdx.x + dx])
  out[y * w + x] = sum;
}

__global__ void ghosts_by_flat_loop(const float *in, float *out, int w, int h) {
  __shared__ float tile[SIDE + 2][SIDE + 3];
  for (int at = TY * SIDE + TX; at < 18 * 18; at += SIDE * SIDE) {
    int row = blockIdx.y * SIDE + at / 18 - 1, column = blockIdx.x * SIDE + at % 18 - 1;
    float value = 0;
    if (row >= 0 && row < h && column >= 0 && column < w) value = in[row * w + column];
    tile[at / 18][at % 18] = value;
  }
  __syncthreads();
  SUM_OF_NINE(tile[TY + dy][TX + dx])
  PIXEL(x, y);
  out[y * w + x] = sum;
}

__global__ void ghosts_in_two_batches(const float *in, float *out, int w, int h) {
  extern __shared__ float pool[];
  for (int batch = 0; batch < 2; ++batch) {
    int at = TY * SIDE + TX + batch * SIDE * SIDE, i = at / 18, j = at - i * 18;
    int row = blockIdx.y * SIDE + i - 1, column = blockIdx.x * SIDE + j - 1;
    if (i < 18) pool[i * 18 + j] = PADDED(row, column);
  }
  __syncthreads();
  PIXEL(x, y);
  SUM_OF_NINE(pool[(TY + dy) * 18 + TX + dx])
  out[y * w + x] = sum;
}

__global__ void ghosts_by_edge_threads(const float *in, float *out, int w, int h) {
  __shared__ float tile[SIDE + 2][SIDE + 2];
  int x = GLOBAL_X, y = GLOBAL_Y, i = threadIdx.y + 1, j = threadIdx.x + 1;
  tile[i][j] = PADDED(y, x);
  if (threadIdx.x == 0) tile[i][0] = PADDED(y, x - 1);
  if (threadIdx.x == SIDE - 1) tile[i][j + 1] = PADDED(y, x + 1);
  if (threadIdx.y < 1) {
    tile[i - 1][j] = PADDED(y - 1, x);
    tile[i + SIDE][j] = PADDED(y + SIDE, x);
  }
  __syncthreads();
  if (x < w && y < h) out[y * w + x] = tile[i - 1][j] + tile[i + 1][j] + tile[i][j - 1] + tile[i][j + 1] - tile[i][j];
}

// Its blocks lie 14 pixels apart.
__global__ void apron_of_idle_threads(const float *in, float *out, int w, int h) {
  __shared__ float tile[SIDE][SIDE];
  int x = blockIdx.x * 14 + TX - 1, y = blockIdx.y * 14 + TY - 1;
  tile[TY][TX] = PADDED(y, x);
  __syncthreads();
  if (TX >= 1 && TX <= 14 && TY >= 1 && TY <= 14 && x < w && y < h) {
    SUM_OF_NINE(tile[TY + dy - 1][TX + dx - 1])
    out[y * w + x] = sum;
  }
}

__global__ void apron_inside_the_guard(const float *in, float *out, int w, int h) {
  __shared__ float tile[SIDE][SIDE];
  int x = blockIdx.x * 14 + TX, y = blockIdx.y * 14 + TY;
  tile[TY][TX] = PADDED(y - 1, x - 1);
  __syncthreads();
  if (x >= w || y >= h) return;
  if (TX < 14 && TY < 14) {
    SUM_OF_NINE(tile[TY + dy][TX + dx])
    out[y * w + x] = sum;
  }
}

// Each multiplies the h x n matrix `a` by the n x w matrix `b`.
__global__ void tiles_padded_with_zeros(const float *a, const float *b, float *out, int w, int h, int n) {
  __shared__ float left[SIDE][SIDE], right[SIDE][SIDE];
  int x = blockIdx.x * SIDE + TX, y = blockIdx.y * SIDE + TY;
  float sum = -0.0f;
  for (int tile = 0; tile < (n - 1) / SIDE + 1; ++tile) {
    if (y < h && tile * SIDE + TX < n)
      left[TY][TX] = a[y * n + tile * SIDE + TX];
    else
      left[TY][TX] = 0;
    right[TY][TX] = x < w && tile * SIDE + TY < n ? b[(tile * SIDE + TY) * w + x] : 0;
    __syncthreads();
    for (int k = 0; k < SIDE; ++k) sum += left[TY][k] * right[k][TX];
    __syncthreads();
  }
  if (x < w && y < h) out[y * w + x] = sum;
}

__global__ void tiles_cut_short(const float *a, const float *b, float *out, int w, int h, int n) {
  extern __shared__ float pool[];
  float *left = pool, *right = pool + SIDE * SIDE;
  int x = GLOBAL_X, y = GLOBAL_Y;
  float sum = 0;
  for (int start = 0; start < n; start += blockDim.x) {
    __syncthreads();
    if (y < h && start + TX < n) left[TY * SIDE + TX] = a[y * n + start + TX];
    if (x < w && start + TY < n) right[TX * SIDE + TY] = b[(start + TY) * w + x];
    __syncthreads();
    for (int k = 0; k < min(SIDE, n - start); ++k) sum += left[TY * SIDE + k] * right[TX * SIDE + k];
  }
  if (x < w && y < h) out[y * w + x] = sum;
}

__global__ void tiles_by_moving_pointers(const float *a, const float *b, float *out, int w, int h, int n) {
  __shared__ float left[SIDE][SIDE + 1], right[SIDE][SIDE + 1];
  int x = GLOBAL_X, y = GLOBAL_Y;
  a += y * n;
  b += x;
  float sum = 0;
  for (int start = 0; start < n; start += SIDE, a += SIDE, b += SIDE * w) {
    left[TY][TX] = y < h && start + TX < n ? a[TX] : 0;
    right[TY][TX] = x < w && start + TY < n ? b[TY * w] : 0;
    __syncthreads();
#pragma unroll
    for (int k = 0; k < SIDE; ++k) sum += left[TY][k] * right[k][TX];
    __syncthreads();
  }
  if (x < w && y < h) out[y * w + x] = sum;
}

__global__ void flips_a_tile(const float *in, float *out, int w, int h) {
  __shared__ float tile[SIDE][SIDE];
  int x = GLOBAL_X, y = GLOBAL_Y;
  if (x < w && y < h) tile[TY][TX] = in[y * w + x];
  __syncthreads();
  x = blockIdx.y * SIDE + TX;
  y = blockIdx.x * SIDE + TY;
  if (x < h && y < w) out[y * h + x] = tile[TX][TY];
}

__global__ void wraps_its_rows(const float *in, float *out, int n) {
  extern __shared__ float pool[];
  float *row = pool + TY * n + 1;
  row[TX] = in[GLOBAL_Y * SIDE + TX];
  __syncthreads();
  if (TX < 1) {
    row[TX - 1] = row[TX + SIDE - 1];
    row[TX + SIDE] = row[TX];
  }
  __syncthreads();
  out[GLOBAL_Y * SIDE + TX] = row[TX + 1] - row[TX - 1];
}

// From here on, blocks are rows of 256 threads.
__global__ void stages_a_table(const uchar *in, const float *table, float *out, int n) {
  __shared__ float entries[256];
  entries[threadIdx.x] = table[threadIdx.x];
  __syncthreads();
  for (int i = GLOBAL_X; i < n; i += gridDim.x * blockDim.x) out[i] = entries[in[i]];
}

// As cooperative groups do.
__global__ void waits_by_number(const float *in, float *out, int n) {
  int i = GLOBAL_X;
  float value = i < n ? in[i] : 0;
  __barrier_sync(0);
  if (i < n) out[i] = value * 2;
}

__global__ void waits_at_another_barrier(const float *in, float *out, int n) {
  float value = in[GLOBAL_X];
  __barrier_sync(1);
  out[GLOBAL_X] = value * 2;
}

__global__ void waits_for_nothing(const float *in, float *out, int n) {
  int i = GLOBAL_X;
  float value = i < n ? in[i] : 0;
  __syncthreads();
  if (i < n) out[i] = value * 2;
}

__global__ void keeps_stale_cells(const float *in, float *out, int n) {
  __shared__ float tile[256];
  float sum = 0;
  for (int start = 0; start < n; start += 256) {
    if (start + TX < n) tile[TX] = in[start + TX];
    __syncthreads();
    sum += tile[255 - TX];
    __syncthreads();
  }
  out[GLOBAL_X] = sum;
}

__global__ void scatters_by_data(const int *in, int *out, int n) {
  __shared__ int tile[256];
  tile[TX ^ (in[0] & 255)] = TX;
  __syncthreads();
  out[GLOBAL_X] = tile[TX];
}

__global__ void stages_a_sum(const float *in, float *out, int n) {
  __shared__ float tile[256];
  float sum = 0;
  for (int i = TX; i < n; i += 256) sum += in[i];
  tile[TX] = sum;
  __syncthreads();
  out[GLOBAL_X] = tile[255 - TX];
}

__global__ void reverses_in_place(float *data, int n) {
  __shared__ float tile[256];
  tile[TX] = data[GLOBAL_X];
  __syncthreads();
  data[GLOBAL_X] = tile[255 - TX];
}

__global__ void overwrites_what_it_staged(float *data, float *out, int n) {
  __shared__ float tile[256];
  tile[TX] = data[GLOBAL_X];
  data[GLOBAL_X] = 0;
  __syncthreads();
  out[GLOBAL_X] = tile[255 - TX];
}

__global__ void stages_at_an_offset(const unsigned *first, float *out, int n) {
  __shared__ float tile[512];
  tile[first[blockIdx.x] % 2 + TX] = TX;
  __syncthreads();
  out[GLOBAL_X] = tile[1 + TX / 2];
}

__global__ void names_its_pool_twice(const float *in, float *out, int n) {
  extern __shared__ float pool[];
  extern __shared__ float samePool[];
  pool[TX] = in[GLOBAL_X];
  __syncthreads();
  out[GLOBAL_X] = samePool[255 - TX];
}

__global__ void reads_pairs(const float *in, double *out, int n) {
  __shared__ __align__(8) float tile[256];
  tile[TX] = in[GLOBAL_X];
  __syncthreads();
  out[GLOBAL_X] = ((double *)tile)[TX / 2];
}

__global__ void reads_other_type(const float *in, int *out, int n) {
  __shared__ float tile[256];
  tile[TX] = in[GLOBAL_X];
  __syncthreads();
  out[GLOBAL_X] = ((int *)tile)[255 - TX];
}

__global__ void overwrites_between_trips(const float *in, float *out, int n) {
  __shared__ float tile[256 * 4];
  for (int k = 0; k < 3; ++k) {
    tile[TX * 4 + k] = in[k];
    tile[TX * 4 + k + 1] = -in[k];
  }
  __syncthreads();
  out[GLOBAL_X] = tile[(255 - TX) * 4 + 1];
}

__global__ void reads_ahead_of_its_stores(const float *in, float *out, int n) {
  __shared__ float tile[256 * 4];
  float sum = 0;
  for (int k = 0; k < 4; ++k) tile[TX * 4 + k] = 1;
  for (int k = 0; k < 3; ++k) {
    tile[TX * 4 + k] = in[k];
    sum += tile[TX * 4 + k + 1];
  }
  __syncthreads();
  out[GLOBAL_X] = sum + tile[0];
}

__global__ void counts_in_shared(const uchar *in, int *out, int n) {
  __shared__ int bins[256];
  bins[TX] = 0;
  __syncthreads();
  atomicAdd(&bins[in[GLOBAL_X]], 1);
  __syncthreads();
  out[GLOBAL_X] = bins[TX];
}

__global__ void meets_on_some_trips(const float *in, float *out, int n) {
  __shared__ float tile[256];
  for (int i = TX; i < n; i += 256) {
    tile[TX] = in[i];
    __syncthreads();
    out[i] = tile[0];
    __syncthreads();
  }
}

__global__ void steps_in_shared(const float *in, float *out, int n, int r) {
  __shared__ float tile[256];
  tile[TX] = in[GLOBAL_X];
  for (int step = 0; step < r; ++step) {
    __syncthreads();
    float beside = tile[(TX + 1) % 256];
    __syncthreads();
    tile[TX] += beside;
  }
  out[GLOBAL_X] = tile[TX];
}

#define LEAST_OF_FIVE(cell)                                                                                            \
  ELEMENT(i);                                                                                                          \
  for (int k = 0; k < 5; ++k) cell(k) = in[i + k];                                                                     \
  int least = 0;                                                                                                       \
  for (int k = 1; k < 5; ++k)                                                                                          \
    if (cell(k) < cell(least)) least = k;                                                                              \
  out[i] = cell(least);

__global__ void owned_rows(const float *in, float *out, int n) {
  __shared__ float cells[256][5];
#define CELL(k) cells[threadIdx.x][k]
  LEAST_OF_FIVE(CELL)
#undef CELL
}

__global__ void owned_columns(const float *in, float *out, int n) {
  extern __shared__ float pool[];
#define CELL(k) pool[(k) * blockDim.x + threadIdx.x]
  LEAST_OF_FIVE(CELL)
#undef CELL
}

__global__ void owned_sum(const float *in, float *out, int n) {
  __shared__ float sums[256];
  float *mine = sums + 255 - threadIdx.x;
  *mine = 0;
  __syncthreads();
  ELEMENT(i);
  for (int k = 0; k < 3; ++k) *mine += in[i + k];
  out[i] = *mine;
}

__global__ void lent_rows(const float *in, float *out, int n) {
  __shared__ float cells[257 * 4];
  for (int k = 0; k < 4; ++k) cells[TX * 4 + k] = in[GLOBAL_X + k];
  cells[TX * 4] += 1;
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < (TX < 255 ? 5 : 4); ++k) sum += cells[TX * 4 + k];
  out[GLOBAL_X] = sum;
}

__global__ void lent_by_growing_index(const float *in, float *out, int n) {
  __shared__ float cells[256 * 4];
  for (int k = 0; k < 4; ++k) cells[TX * 4 + k] = in[GLOBAL_X + k];
  cells[TX * 4] += 1;
  __syncthreads();
  int k = 0;
  while (TX * 4 + k < 1023 && cells[TX * 4 + k] > -50) ++k;
  out[GLOBAL_X] = k;
}

#define SCAN_KERNEL(name, type, cells, ...)                                                                            \
  __global__ void name(const type *in, type *out, int n) {                                                             \
    __shared__ type s[2 * 256];                                                                                        \
    const int t = threadIdx.y * blockDim.x + threadIdx.x, first = blockIdx.x * (cells);                                \
    for (int at = t; at < (cells); at += 256) s[at] = in[first + at];                                                  \
    __syncthreads();                                                                                                   \
    __VA_ARGS__                                                                                                        \
    for (int at = t; at < (cells); at += 256) out[first + at] = s[at];                                                 \
  }
#define DOUBLING(type, update)                                                                                         \
  for (int gap = 1; gap < 256; gap *= 2) {                                                                             \
    type left = t >= gap ? s[t - gap] : 0;                                                                             \
    __syncthreads();                                                                                                   \
    update;                                                                                                            \
    __syncthreads();                                                                                                   \
  }
#define UP_THE_TREE                                                                                                    \
  for (int gap = 1; gap < 512; gap *= 2) {                                                                             \
    int at = (t + 1) * 2 * gap - 1;                                                                                    \
    if (at < 512) s[at] += s[at - gap];                                                                                \
    __syncthreads();                                                                                                   \
  }

SCAN_KERNEL(scan_by_doubling, int, 256, DOUBLING(int, s[t] += left))
SCAN_KERNEL(scan_of_maxima, int, 256, DOUBLING(int, if (t >= gap) s[t] = left > s[t] ? left : s[t]))
SCAN_KERNEL(scan_in_a_loop, unsigned, 256, for (int pass = 0; pass < n % 3; ++pass) {
  __syncthreads();
  DOUBLING(unsigned, s[t] = left + s[t])
})
SCAN_KERNEL(scan_up_and_down, long long, 512, UP_THE_TREE for (int gap = 128; gap > 0; gap /= 2) {
  int at = (t + 1) * 2 * gap - 1;
  if (at + gap < 512) s[at + gap] += s[at];
  __syncthreads();
})
SCAN_KERNEL(scan_exclusive, int, 512, UP_THE_TREE if (t == 0) s[511] = 0; for (int gap = 256; gap > 0; gap /= 2) {
  int at = (t + 1) * 2 * gap - 1;
  __syncthreads();
  if (at < 512) {
    int moved = s[at - gap];
    s[at - gap] = s[at];
    s[at] += moved;
  }
} __syncthreads();)
SCAN_KERNEL(no_scan_of_floats, float, 256, DOUBLING(float, s[t] += left))
SCAN_KERNEL(no_scan_of_differences, int, 256, DOUBLING(int, s[t] -= left))
SCAN_KERNEL(no_scan_with_a_zero_in_its_maxima, int, 256, DOUBLING(int, s[t] = max(s[t], left)))
SCAN_KERNEL(no_scan_that_skips_a_round, int, 256, DOUBLING(int, if (gap != 8) s[t] += left))
SCAN_KERNEL(no_scan_that_stops_at_the_top, int, 512, UP_THE_TREE)

__device__ float sumOfBlock(float *cells, float value) {
  const int t = threadIdx.y * blockDim.x + threadIdx.x;
  cells[t] = value;
  for (int gap = 128; gap > 0; gap /= 2) {
    __syncthreads();
    if (t < gap) cells[t] += cells[t + gap];
  }
  __syncthreads();
  const float sum = cells[0];
  __syncthreads();
  return sum;
}

__global__ void sums_row_by_row(const float *in, float *out, int n, int r) {
  __shared__ float cells[256];
  const int t = threadIdx.y * blockDim.x + threadIdx.x;
  float total = 0;
  for (int row = 0; row < r; ++row) total = total / 3 + sumOfBlock(cells, in[(blockIdx.x + row) * 256 + t] / 7);
  out[blockIdx.x * 256 + t] = total;
}

__global__ void rows_by_halves(const float *in, float *out, int n) {
  __shared__ float cells[4][65];
  cells[TY][TX] = in[blockIdx.x * 256 + TY * 64 + TX] / 7;
  for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
    __syncthreads();
    if (TX < gap) cells[TY][TX] += cells[TY][TX + gap];
  }
  if (TX == 0) out[blockIdx.x * 4 + TY] = cells[TY][0];
}

__global__ void rows_by_neighbours(const float *in, float *out, int n) {
  __shared__ float sums[256], peaks[256];
  float *sum = sums + threadIdx.y * blockDim.x, *peak = peaks + threadIdx.y * blockDim.x;
  sum[TX] = peak[TX] = in[blockIdx.x * 256 + TY * 64 + TX] / 7;
  __syncthreads();
  for (int gap = 1; gap < 64; gap <<= 1) {
    if (TX % (2 * gap) == 0) sum[TX] += sum[TX + gap], peak[TX] = fmaxf(peak[TX], peak[TX + gap]);
    __syncthreads();
  }
  out[blockIdx.x * 256 + TY * 64 + TX] = sum[0] - peak[0];
}

__global__ void rows_beyond_the_warps(const float *in, float *out, int n) {
  __shared__ float cells[12][32];
  for (int k = 0; k < 3; ++k)
    if (TX < 32) cells[TY * 3 + k][TX] = in[blockIdx.x * 256 + TY * 64 + TX + k] / 7;
  for (int gap = 16; gap > 0; gap /= 2) {
    __syncthreads();
    for (int k = 0; k < 3; ++k)
      if (TX < gap) cells[TY * 3 + k][TX] += cells[TY * 3 + k][TX + gap];
  }
  __syncthreads();
  out[blockIdx.x * 256 + TY * 64 + TX] = cells[TX % 12][0];
}

__global__ void sums_its_columns(const float *in, float *out, int n) {
  __shared__ float cells[64][4];
  cells[TX][TY] = in[blockIdx.x * 256 + TY * 64 + TX];
  for (int gap = 32; gap > 0; gap /= 2) {
    __syncthreads();
    if (TX < gap) cells[TX][TY] += cells[TX + gap][TY];
  }
  if (TX == 0) out[blockIdx.x * 4 + TY] = cells[0][TY];
}

__global__ void sums_what_the_last_row_left(const float *in, float *out, int n, int r) {
  __shared__ float cells[256];
  cells[TX] = 0;
  for (int row = 0; row < r; ++row) out[GLOBAL_X] = sumOfBlock(cells, cells[TX] + in[row * 256 + TX]);
}

__global__ void merged_with_a_break(const float *in, float *out, int n, int r) {
  __shared__ float tile[256];
  float kept[2] = {1, 2};
  tile[TX] = in[GLOBAL_X];
  for (int step = 0;; ++step) {
    __syncthreads();
    kept[step & 1] += tile[(TX + 1) % 256];
    if (step == r || tile[0] > 1000) break;
    __syncthreads();
    tile[TX] = kept[0] - kept[1];
  }
  out[GLOBAL_X] = kept[0] + kept[1];
}

__global__ void merged_with_shuffles(const float *in, float *out, int n) {
  __shared__ float sums[8];
  float sum = in[GLOBAL_X];
  for (int gap = 16; gap > 0; gap /= 2) sum += __shfl_down_sync(~0u, sum, gap);
  if (threadIdx.x % warpSize == 0) sums[threadIdx.x / warpSize] = sum;
  __syncthreads();
  out[GLOBAL_X] = sum + sums[threadIdx.x % 8];
}

__global__ void merged_in_a_long_loop(const float *in, float *out, int n) {
  __shared__ float tile[256];
  tile[TX] = in[GLOBAL_X];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < n % 256; ++k) sum += fabsf(tile[k] - tile[TX]);
  out[GLOBAL_X] = sum;
}

__global__ void mirrors_any_block(const float *in, float *out, int n) {
  __shared__ float tile[256];
  tile[TX] = GLOBAL_X < n ? in[GLOBAL_X] : 0;
  __syncthreads();
  if (GLOBAL_X < n) out[GLOBAL_X] = tile[blockDim.x - 1 - TX] - tile[TX];
}

__global__ void leaves_before_a_barrier(const float *in, float *out, int n) {
  __shared__ float tile[256];
  ELEMENT(i);
  tile[TX] = in[i];
  __syncthreads();
  out[i] = tile[0];
}

__global__ void counts_at_a_barrier(const float *in, int *out, int n) {
  __syncthreads();
  out[GLOBAL_X] = __syncthreads_count(in[GLOBAL_X] > 0);
}

__global__ void takes_a_lock(int *lock, int *out, int n) {
  __syncthreads();
  while (atomicCAS(lock, TX, TX + 1) != TX) continue;
}

__global__ void banked_columns(const float *in, float *out, int n) {
  __shared__ float tile[32][32];
  for (int at = TX; at < 1024; at += 256) tile[at / 32][at % 32] = in[at];
  __syncthreads();
  out[GLOBAL_X] = tile[TX % 32][TX / 32];
}

__global__ void banked_rows_of_doubles(const float *in, float *out, int n) {
  __shared__ double rows[256 * 8];
  for (int k = 0; k < 8; ++k) rows[TX * 8 + k] = in[GLOBAL_X + k];
  __syncthreads();
  out[GLOBAL_X] = rows[(255 - TX) * 8 + n % 8];
}

__global__ void banked_tree(const int *in, int *out, int n) {
  __shared__ int s[512];
  const int t = TX;
  s[t] = s[t + 256] = in[GLOBAL_X];
  __syncthreads();
  UP_THE_TREE
  out[GLOBAL_X] = s[t] + s[t + 256];
}

__global__ void fills_shared_memory(const float *in, float *out, int n) {
  __shared__ float tile[384][32];
  tile[TX][0] = in[GLOBAL_X];
  __syncthreads();
  out[GLOBAL_X] = tile[255 - TX][0];
}

__global__ void shuffles_once_some_have_left(const float *in, float *out, int n) {
  __syncthreads();
  if (in[GLOBAL_X] < 0) return;
  out[GLOBAL_X] = __popc(__ballot_sync(~0u, in[GLOBAL_X] > 1));
}

__global__ void swaps_in_a_small_block(const float *in, float *out, int n) {
  __shared__ float cells[32];
  const int t = TY * blockDim.x + TX, threads = blockDim.x * blockDim.y;
  cells[t] = in[blockIdx.x * threads + t] + gridDim.x;
  __syncthreads();
  out[blockIdx.x * threads + t] = cells[threads - 1 - t];
}

__global__ void swaps_in_dynamic_cells(const float *in, float *out, int n) {
  extern __shared__ float given[];
  given[TX] = in[GLOBAL_X];
  __syncthreads();
  out[GLOBAL_X] = given[blockDim.x - 1 - TX];
}

// Each trip fills the cells, and adds two of them up.
#define TRIPS_KERNEL(name, ...)                                                                                        \
  __global__ void name(const float *in, float *out, int n, int r) {                                                    \
    __shared__ float cells[600];                                                                                       \
    float sum = 0;                                                                                                     \
    for (int trip = 0; trip < r; ++trip) {                                                                             \
      __VA_ARGS__                                                                                                      \
      __syncthreads();                                                                                                 \
      sum += cells[TX] - cells[255 - TX] * trip;                                                                       \
      __syncthreads();                                                                                                 \
    }                                                                                                                  \
    out[GLOBAL_X] = sum;                                                                                               \
  }
TRIPS_KERNEL(ahead_one_cell, cells[TX] = in[trip * n + GLOBAL_X];)
TRIPS_KERNEL(ahead_under_a_guard, float value = 0; if (GLOBAL_X < n) value = in[trip * n + GLOBAL_X]; cells[TX] = value;)
TRIPS_KERNEL(ahead_in_a_loop, for (int at = TX; at < 600; at += blockDim.x) cells[at] = in[trip * 600 + at];)
TRIPS_KERNEL(ahead_by_a_pointer, __syncthreads(); if (TX < n) cells[TX] = in[TX]; else cells[TX] = 1; in += 256;)
TRIPS_KERNEL(runs_in_a_loop, sum += trip ? cells[TX] : 0; for (unsigned at = threadIdx.x; at < 512; at += 256) {
  const int from = trip * 512 + at;
  cells[at] = in[from];
} sum += cells[TX];)
TRIPS_KERNEL(runs_of_other_threads, for (int at = TX; at < 512; at += 256) cells[at] = in[at + TX];)
TRIPS_KERNEL(fills_from_its_sum, cells[TX] = in[(int)sum & 255];)
TRIPS_KERNEL(fills_from_its_output, cells[TX] = out[GLOBAL_X];)
TRIPS_KERNEL(fills_any_number, for (int at = TX; at < n; at += 256) cells[at] = in[at];)

#define DOWN_THE_ROWS(name, ...)                                                                                       \
  __global__ void name(const float *in, float *out, int w, int h) {                                                    \
    __shared__ float tile[16][33];                                                                                     \
    const int at = GLOBAL_X * w + GLOBAL_Y;                                                                            \
    tile[TX][TY] = in[at];                                                                                             \
    __syncthreads();                                                                                                   \
    out[at] = __VA_ARGS__;                                                                                             \
  }
DOWN_THE_ROWS(goes_down_the_rows, tile[TX][0] + tile[0][TY])
DOWN_THE_ROWS(shuffles_down_the_rows, __shfl_xor_sync(~0u, tile[TX][0], 1))

#define FOUR_AT_A_TIME(name, step)                                                                                     \
  __global__ void name(const float *in, float *out, int n) {                                                           \
    float sum = 0;                                                                                                     \
    for (int i = TX * 4; i < n; i += (step)) sum += in[i] - in[i + 1] + in[i + 2] - in[i + 3];                         \
    __syncthreads();                                                                                                   \
    out[TX] = sum;                                                                                                     \
  }
FOUR_AT_A_TIME(strides_by_fours, 1024)
FOUR_AT_A_TIME(strides_by_twos, 1022)
