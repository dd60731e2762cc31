// Steps over volumes are joined, however their cells are numbered and their faces are set.
//
// RUN: cpu-nvcc %s -o %t.original && rm -rf %t.capture && env CPU_RUNNER_CAPTURE=%t.capture %t.original 12 9 40 > %t.expected
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --capture %t.capture --only join-steps --force join-steps \
// RUN:   --plan %t.json -v -- -arch=sm_90 -fmad=false 2>&1 | FileCheck %s
// RUN: %warpsmith apply %t.json %s -o %t.again.cu -- -arch=sm_90 -fmad=false
// RUN: cmp %t.cu %t.again.cu
// RUN: cpu-nvcc %t.cu -o %t.joined
// RUN: env CPU_RUNNER_STRICT=1 %t.joined 12 9 40 | diff - %t.expected
// RUN: %t.original 21 13 35 > %t.expected
// RUN: rm -f %t.ran && env CPU_RUNNER_STRICT=1 CPU_RUNNER_LOG=%t.ran %t.joined 21 13 35 | diff - %t.expected
// RUN: grep _steps %t.ran | sort -u | count 7
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

#define THREAD(axis) (int)(blockIdx.axis * blockDim.axis + threadIdx.axis)
#define AT(x, y, z) (((z) * h + (y)) * w + (x))
#define STEP(name) __global__ void name(const int *in, int *out, int w, int h, int d)
#define INNER (x > 0 && y > 0 && z > 0 && x < w - 1 && y < h - 1 && z < d - 1)

STEP(sliced) {
  const int i = THREAD(x), z = i / (w * h), y = i / w % h, x = i % w;
  if (i < w * h * d && INNER) out[i] = (in[i - 1] + 2 * in[i + w] + 3 * in[i - w * h]) % 97;
}

STEP(peeled) {
  const int i = THREAD(x), slice = w * h;
  if (i >= slice * d) return;
  const int z = i / slice, rest = i % slice, y = rest / w, x = rest % w;
  out[i] = (in[AT((x + 1) % w, y, z)] + 2 * in[AT(x, (y + h - 1) % h, (z + 1) % d)]) % 97;
}

STEP(subtracted) {
  const int i = THREAD(x), z = i / (w * h), y = (i - z * w * h) / w, x = i - z * w * h - y * w;
  if (z < d) out[AT(x, y, z)] = (in[AT(max(x - 1, 0), y, z)] + 2 * in[AT(x, min(y + 1, h - 1), max(z - 1, 0))]) % 97;
}

STEP(columns) {
  const int x = THREAD(x), y = THREAD(y);
  if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
  for (int z = 1; z < d - 1; ++z) out[AT(x, y, z)] = (in[AT(x + 1, y, z)] + 2 * in[AT(x, y - 1, z + 1)]) % 97;
}

// Two fields take turns in place, with a source.
STEP(electric) {
  const int x = THREAD(x), y = THREAD(y), z = THREAD(z);
  if (INNER) out[AT(x, y, z)] = (out[AT(x, y, z)] + in[AT(x - 1, y, z)] + 2 * in[AT(x, y - 1, z - 1)]) % 97;
}
STEP(magnetic) {
  const int z = THREAD(x), y = THREAD(y), x = THREAD(z);
  if (x < w - 1 && y < h && z < d - 1) out[AT(x, y, z)] = (out[AT(x, y, z)] + in[AT(x + 1, y, z + 1)]) % 97;
}
__global__ void pulse(int *field, int at, int t) { field[at] += t; }

STEP(walled) {
  const int x = THREAD(x) + 1, y = THREAD(y) + 1, z = THREAD(z) + 1;
  if (INNER) out[AT(x, y, z)] = (in[AT(x - 1, y, z)] + in[AT(x + 1, y, z + 1)] + 2 * in[AT(x, y + 1, z - 1)]) % 97;
}
__global__ void lids(int *out, int w, int h, int d) {
  const int x = THREAD(x), y = THREAD(y);
  if (x < w && y < h) out[AT(x, y, 0)] = out[AT(x, y, 1)], out[AT(x, y, d - 1)] = 9;
}
__global__ void sides(int *out, int w, int h, int d) {
  const int y = THREAD(x), z = THREAD(y);
  if (y < h && z < d) out[AT(0, y, z)] = out[AT(1, y, z)], out[AT(w - 1, y, z)] = out[AT(w - 2, y, z)];
}

STEP(wired) {
  const int x = THREAD(x), y = THREAD(y), z = THREAD(z);
  if (x < w && y < h && z < d) out[AT(x, y, z)] = (z > 0 ? in[AT(x, y, z - 1)] : 1) + (x + 1 < w ? in[AT(x + 1, y, z)] % 5 : 0);
}
__global__ void wire(int *out, int w, int h, int d) {
  if (const int z = THREAD(x); z < d) out[AT(2, 3, z)] = z;
}

STEP(slanted) {
  const int x = THREAD(x), y = THREAD(y), z = THREAD(z);
  if (INNER) out[AT(x, y, z)] = in[AT(x, y, z + 1)] + 1;
}
// CHECK: volumes.cu:[[@LINE+1]]:{{.*}} a launch over a plane does more here than to set a face of the volume
__global__ void slant(int *out, int w, int h) { out[AT(threadIdx.x, threadIdx.y, threadIdx.y)] = 1; }

int main(int, char **argv) {
  const int w = atoi(argv[1]), h = atoi(argv[2]), d = atoi(argv[3]), n = w * h * d;
  std::vector<int> host(n);
  int *a, *b;
  for (int **grid : {&a, &b}) {
    for (int i = 0; i < n; ++i) host[i] = (i * 37 + (grid == &a)) % 101;
    cudaMalloc(grid, n * sizeof(int));
    cudaMemcpy(*grid, host.data(), n * sizeof(int), cudaMemcpyHostToDevice);
  }
  const auto show = [&] {
    for (const int *device : {a, b}) {
      cudaMemcpy(host.data(), device, n * sizeof(int), cudaMemcpyDeviceToHost);
      unsigned digest = cudaGetLastError();
      for (const int value : host) digest = digest * 31 + value;
      printf("%x\n", digest);
    }
  };
  const dim3 cube(4, 4, 4), grid((w + 3) / 4, (h + 3) / 4, (d + 3) / 4), square(4, 4), plane(grid.x, grid.y);
  const int blocks = (n + 63) / 64;
  for (int t = 0; t < 7; t++) { sliced<<<blocks, 64>>>(a, b, w, h, d); std::swap(a, b); }
  show();
  for (int t = 0; t < 7; t++) { peeled<<<blocks, 64>>>(a, b, w, h, d); std::swap(a, b); }
  show();
  for (int t = 0; t < 7; t++) { subtracted<<<blocks, 64>>>(a, b, w, h, d); std::swap(a, b); }
  show();
  for (int t = 0; t < 7; t++) { columns<<<plane, square>>>(a, b, w, h, d); std::swap(a, b); }
  show();
  for (int t = 0; t < 7; t++) {
    electric<<<grid, cube>>>(a, b, w, h, d);
    magnetic<<<dim3(grid.z, grid.y, grid.x), cube>>>(b, a, w, h, d);
    pulse<<<1, 1>>>(b, AT(w / 2, h / 2, d / 2), t);
  }
  show();
  for (int t = 0; t < 7; t++) {
    walled<<<grid, cube>>>(a, b, w, h, d);
    lids<<<plane, square>>>(b, w, h, d);
    sides<<<dim3(grid.y, grid.z), square>>>(b, w, h, d);
    std::swap(a, b);
  }
  show();
  for (int t = 0; t < 7; t++) { wired<<<grid, cube>>>(a, b, w, h, d); wire<<<1, 64>>>(b, w, h, d); std::swap(a, b); }
  show();
  for (int t = 0; t < 7; t++) { slanted<<<grid, cube>>>(a, b, w, h, d); slant<<<1, square>>>(b, w, h); std::swap(a, b); }
  show();
}
