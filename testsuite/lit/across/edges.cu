// However a simulation spells its edges and the turns of its grids, its steps are joined.
//
// RUN: cpu-nvcc %s -o %t.original && rm -rf %t.capture && env CPU_RUNNER_CAPTURE=%t.capture %t.original 32 16 > %t.expected
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --capture %t.capture --only join-steps --force join-steps \
// RUN:   --plan %t.json -v -- -arch=sm_90 -fmad=false 2>&1 | FileCheck %s
// RUN: %warpsmith apply %t.json %s -o %t.again.cu -- -arch=sm_90 -fmad=false
// RUN: cmp %t.cu %t.again.cu
// RUN: cpu-nvcc %t.cu -o %t.joined
// RUN: env CPU_RUNNER_STRICT=1 %t.joined 32 16 | diff - %t.expected
// RUN: %t.original 45 23 > %t.expected
// RUN: rm -f %t.ran && env CPU_RUNNER_STRICT=1 CPU_RUNNER_LOG=%t.ran %t.joined 45 23 | diff - %t.expected
// RUN: grep _steps %t.ran | sort -u | count 9
//
// Recurrences stay within blocks likewise.
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --capture %t.capture --only persist --force persist -- -arch=sm_90 -fmad=false
// RUN: cpu-nvcc %t.cu -o %t.persistent
// RUN: rm -f %t.ran && env CPU_RUNNER_STRICT=1 CPU_RUNNER_LOG=%t.ran %t.persistent 45 23 | diff - %t.expected
// RUN: grep 'seams_steps\|aligns_steps' %t.ran | sort -u | count 2
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)

__global__ void rod(const int *in, int *out, int n) {
  int i = X;
  if (i == 0) out[0] = 7;
  else if (i == n - 1) out[n - 1] = in[n - 2];
  else if (i < n) out[i] = (in[i - 1] + 2 * in[i + 1]) % 97;
}

__global__ void plate(const int *in, int *out, int w, int h) {
  int x = X, y = Y;
  if (x >= w || y >= h) return;
  if (y == 0) out[x] = 50;
  else if (x == w - 1) out[y * w + w - 1] = in[y * w + w - 2];
  else out[y * w + x] = (in[y * w + x + 1] + 3 * in[(y - 1) * w + x]) % 97;
}

__global__ void inner(const int *in, int *out, int n) {
  int i = X + 1;
  if (i < n - 1) out[i] = (in[i - 1] + 3 * in[i + 1]) % 97;
}
__global__ void ends(int *out, int n) { out[0] = out[1], out[n - 1] = out[n - 2]; }

__global__ void margins(const int *in, int *out, int w, int h) {
  int x = X + 1, y = Y + 1;
  if (x < w - 1 && y < h - 1) out[y * w + x] = (in[y * w + x - 1] + 2 * in[(y + 1) * w + x]) % 97;
}

__global__ void ghostRows(int *grid, int w, int h) {
  int x = X;
  if (x < w) grid[x] = grid[(h - 2) * w + x], grid[(h - 1) * w + x] = grid[w + x];
}
__global__ void torus(const int *in, int *out, int w, int h) {
  int x = X + 1, y = Y + 1;
  if (x < w - 1 && y < h - 1) out[y * w + x] = (in[(y - 1) * w + x] + 2 * in[(y + 1) * w + x]) % 97;
}

__global__ void turns(int *grids, int n, int current) {
  int i = X;
  if (i < n) grids[(1 - current) * n + i] = (grids[current * n + (i + 1) % n] + grids[current * n + i]) % 97;
}

__global__ void columns(const int *in, int *out, int w, int h) {
  int x = X;
  if (x < 1 || x >= w) return;
  for (int y = 0; y < h - 1; y++) out[y * w + x] = (in[y * w + x - 1] + 2 * in[(y + 1) * w + x]) % 97;
}

struct Pair {
  int level, flow;
};
__global__ void pairs(const Pair *in, Pair *out, int w, int h) {
  int x = X, y = Y;
  if (x < w && y < h) out[y * w + x] = {in[y * w + (x + 1) % w].flow, (in[y * w + x].level + 3) % 97};
}

__global__ void padded(const int *in, int *out, int w, int h, int pitch) {
  int x = X, y = Y;
  if (x > 0 && x < w && y < h - 1) out[y * pitch + x] = (in[y * pitch + x - 1] + 2 * in[(y + 1) * pitch + x]) % 97;
}

__global__ void hops(const int *in, int *out, int n) {
  int i = X;
  if (i < n) out[i] = in[(i + 1) % n] + 1;
}
// CHECK: edges.cu:[[@LINE+1]]:{{.*}} a single thread does more here than to set a cell of the grid
__global__ void trades(int *out, int n) { const int kept = out[0]; out[0] = out[1]; out[1] = kept; }

__global__ void seams(int *sums, const int *costs, int w, int y) {
  int x = X;
  if (x < w) sums[y * w + x] = costs[y * w + x] + min(sums[(y - 1) * w + max(x - 1, 0)], sums[(y - 1) * w + min(x + 1, w - 1)]);
}

__global__ void aligns(int *table, int w, int diagonal, int first, int cells) {
  int t = X, i = first + t, j = diagonal - i;
  if (t >= cells) return;
  if (i == 0) table[j] = j ? table[j - 1] + 2 : 0;
  else if (j == 0) table[i * w] = table[(i - 1) * w] + 3;
  else table[i * w + j] = (table[i * w + j - 1] + table[(i - 1) * w + j - 1] * 2 + table[(i - 1) * w + j]) % 97;
}

int main(int, char **argv) {
  const int w = atoi(argv[1]), h = atoi(argv[2]), n = w * h;
  std::vector<int> host(2 * n);
  for (int i = 0; i < 2 * n; ++i) host[i] = i * 37 % 101;
  int *a, *b, *both;
  for (int **grid : {&a, &b, &both}) {
    const size_t bytes = (grid == &both ? 2 : 1) * n * sizeof(int);
    cudaMalloc(grid, bytes);
    cudaMemcpy(*grid, host.data(), bytes, cudaMemcpyHostToDevice);
  }
  const auto show = [&](const int *device) {
    cudaMemcpy(host.data(), device, n * sizeof(int), cudaMemcpyDeviceToHost);
    unsigned digest = cudaGetLastError();
    for (int i = 0; i < n; ++i) digest = digest * 31 + host[i];
    printf("%x\n", digest);
  };
  const dim3 block(16, 8), grid((w + 15) / 16, (h + 7) / 8);
  const int blocks = (n + 63) / 64;
  for (int t = 0; t < 9; t++) { rod<<<blocks, 64>>>(a, b, n); std::swap(a, b); }
  show(a), show(b);
  for (int t = 0; t < 9; t++) { plate<<<grid, block>>>(a, b, w, h); std::swap(a, b); }
  show(a), show(b);
  for (int t = 0; t < 9; t++) { inner<<<blocks, 64>>>(a, b, n); ends<<<1, 1>>>(b, n); std::swap(a, b); }
  show(a), show(b);
  for (int t = 0; t < 9; t++) { margins<<<grid, block>>>(a, b, w, h); cudaMemcpy(a, b, n * sizeof(int), cudaMemcpyDeviceToDevice); }
  show(a), show(b);
  for (int t = 0; t < 9; t++) { ghostRows<<<1, 64>>>(a, w, h); torus<<<grid, block>>>(a, b, w, h); std::swap(a, b); }
  show(a), show(b);
  for (int t = 0; t < 9; t++) { columns<<<1, 32>>>(a, b, 8, n / 8); std::swap(a, b); }
  show(a), show(b);
  for (int t = 0; t < 9; t++) { padded<<<grid, block>>>(a, b, w - 3, h, w); cudaMemcpy(a, b, n * sizeof(int), cudaMemcpyDeviceToDevice); }
  show(a), show(b);
  Pair *now, *next;
  cudaMalloc(&now, n * sizeof(Pair)), cudaMalloc(&next, n * sizeof(Pair));
  cudaMemcpy(now, both, n * sizeof(Pair), cudaMemcpyDeviceToDevice);
  for (int t = 0; t < 9; t++) { pairs<<<grid, block>>>(now, next, w, h); cudaMemcpy(now, next, n * sizeof(Pair), cudaMemcpyDeviceToDevice); }
  show(&now->level), show(&next->level + n);
  for (int t = 0; t < 9; t++) turns<<<blocks, 64>>>(both, n, t & 1);
  show(both), show(both + n);
  for (int t = 0; t < 9; t++) { hops<<<blocks, 64>>>(a, b, n); trades<<<1, 1>>>(b, n); std::swap(a, b); }
  show(a), show(b);
  for (int y = 1; y < h; y++) seams<<<1, 64>>>(a, b, w, y);
  show(a);
  for (int d = 0; d < w + h - 1; d++) {
    const int first = std::max(0, d - w + 1);
    aligns<<<1, 32>>>(b, w, d, first, std::min(d + 1, h) - first);
  }
  show(b);
}
