// Which form of persist a loop gets, and why it gets no better one. Where CUDA refuses it, the launches are made apart.
//
// RUN: cpu-nvcc %s -o %t.original && rm -rf %t.capture && env CPU_RUNNER_CAPTURE=%t.capture %t.original > %t.expected
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --capture %t.capture --only persist --force persist \
// RUN:   --plan %t.json -v -- -arch=sm_90 -fmad=false > %t.log 2>&1
// RUN: FileCheck %s --implicit-check-not="loops stay" < %t.log
// RUN: %warpsmith apply %t.json %s -o %t.again.cu -- -arch=sm_90 -fmad=false
// RUN: cmp %t.cu %t.again.cu
// RUN: nvcc -arch=sm_90 -fmad=false -Werror all-warnings -Xcompiler -Wall,-Wextra,-Wno-comment,-Werror -c %t.cu -o %t.o
// RUN: grep -c "const bool swaps" %t.cu | grep -x 2
//
// RUN: cpu-nvcc %t.cu -o %t.joined
// RUN: rm -f %t.ran && env CPU_RUNNER_STRICT=1 CPU_RUNNER_LOG=%t.ran %t.joined | diff - %t.expected
// RUN: sed -E 's/^_ZL?[0-9]+//' %t.ran | sort | FileCheck %s --check-prefix=RAN
// RUN: rm -f %t.ran && env CPU_RUNNER_LOG=%t.ran %t.joined refuse | diff - %t.expected
// RUN: not grep resident %t.ran
#include <cstdio>
#include <cstdlib>

#ifdef __NVCC__
size_t cpuRunnerAllocations();
#endif

constexpr int kSide = 64, kCells = kSide * kSide;

#define PAIRS(name) __global__ void name(unsigned *a, unsigned *b, int span)
#define INDEX const int i = blockIdx.x * blockDim.x + threadIdx.x
#define SWAP(x, y) { const unsigned kept = x; x = y; y = kept; }

// RAN-DAG: sorts_steps
PAIRS(sorts) { INDEX, j = i ^ span; if (j > i && (a[i] > a[j]) == !(i & 512)) SWAP(a[i], a[j]) }
// RAN-DAG: merges_steps
PAIRS(merges) { INDEX, j = i - span; if ((i & span) != 0 && a[j] > a[i]) SWAP(a[i], a[j]) }
// RAN-DAG: adds_steps
PAIRS(adds) { INDEX, j = i + span; if (i / span % 2 == 0) { a[j] += a[i]; b[i] = b[j] - a[j]; } }
// CHECK-DAG: flips as butterflies: {{.*}}persist.cu:[[@LINE+2]]:{{.*}} this is not known to be one of a pair of cells of a
// RAN-DAG: flips_resident
PAIRS(flips) { INDEX, j = i ^ (2 * span - 1); if (j > i) a[j] += a[i] + b[i]; }
// RAN-DAG: carries_steps
PAIRS(carries) { INDEX, j = i ^ span; if (j > i && a[i] > a[j]) { SWAP(a[i], a[j]) SWAP(b[i], b[j]) } }
// RAN-DAG: reuses_steps
PAIRS(reuses) { INDEX, j = i ^ span; unsigned t; if (j > i && a[i] < a[j]) { t = a[i]; a[i] = a[j]; a[j] = t; t = b[i]; b[i] = b[j]; b[j] = t; } }
// CHECK-DAG: tallies as butterflies: {{.*}} every access to b is under a test, so its size is not known
PAIRS(tallies) { INDEX, j = i ^ span; if (j > i && a[i] > a[j]) { SWAP(a[i], a[j]) b[i] = b[j] + 1; } }
// CHECK-DAG: crosses as butterflies: {{.*}} every access to b is under a test, so its size is not known
PAIRS(crosses) { INDEX, j = i ^ span; if (j > i) { const bool is_odd = a[i] % 2; a[j] = 7; if (is_odd) { a[j] = b[j]; b[j] = b[i]; } } }
// CHECK-DAG: shares as butterflies: {{.*}} both threads of a pair use its cells
PAIRS(shares) { INDEX; a[i] = 2 * b[i ^ span] + a[i]; }
// CHECK-DAG: counts as butterflies: {{.*}}persist.cu:[[@LINE+1]]:{{.*}} it has an atomic
PAIRS(counts) { INDEX; atomicAdd(&a[i ^ span], b[i]); }

#define ROWS(name) __global__ void name(unsigned *a, const unsigned *b, int w, int y)

// RAN-DAG: descends_steps
ROWS(descends) { INDEX, at = y * w + i; if (i < w) a[at] = b[at] + a[at - w] + (i > 0 ? a[at - w - 1] : 0); }
// CHECK-DAG: packs as butterflies: {{.*}} no argument steps through powers of two
// CHECK-DAG: packs as a recurrence: {{.*}}persist.cu:[[@LINE+1]]:{{.*}} this is not known to read the lines just before, in a
ROWS(packs) { INDEX, at = y * w + i; a[at] = a[at - w] + a[at - w - i + b[i] % w]; }
// CHECK-DAG: updates as a recurrence: {{.*}}persist.cu:[[@LINE+1]]:{{.*}} this is not known to read the lines just before, in a
ROWS(updates) { INDEX, at = y * w + i; a[at] += a[at - w] + b[at]; }
// CHECK-DAG: fills as a recurrence: {{.*}} a step reads nothing of the lines before
ROWS(fills) { INDEX; a[y * w + i] = b[i] + y; }
// CHECK-DAG: scatters as a recurrence: {{.*}}persist.cu:[[@LINE+1]]:{{.*}} this is not known to fill a line of a
ROWS(scatters) { INDEX; a[y * w + i * 5 % w] = a[(y - 1) * w + i] + b[i]; }
// CHECK-DAG: chooses as a recurrence: {{.*}} this is not known to fill the same line as the first store
ROWS(chooses) { INDEX; a[y * w + i] = b[i]; a[(y - 1) * w + (i < y ? y - 1 - i : i)] = 1; }
// CHECK-DAG: no persist at {{.*}}persist.cu:[[@LINE+1]]:{{.*}} the threads of a block may not all reach a barrier
ROWS(leaves) { INDEX; __shared__ unsigned row[kSide]; if (i >= w - y) return; row[i] = b[i]; __syncthreads(); a[i] += row[0]; }
// CHECK-DAG: no persist at {{.*}}persist.cu:[[@LINE+1]]:{{.*}} this loop may wait for another thread
ROWS(spins) { INDEX; while (atomicCAS(a + i, a[i], b[i] + w + y) == 1) continue; }
// CHECK-DAG: its kernels' threads cooperate in blocks of different sizes
ROWS(wide) { INDEX; a[i] += __shfl_xor_sync(~0u, b[i], 1) + w + y; }
ROWS(narrow) { INDEX; a[i] ^= __shfl_xor_sync(~0u, b[i], 2) + w + y; }

static void show(const unsigned *device) {
  unsigned host[kCells], digest = cudaGetLastError();
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  for (const unsigned value : host) digest = digest * 31 + value;
  printf("%x\n", digest);
}

#define NETWORK(kernel) kernel<<<kCells / 64, 64>>>(a, b, span)
#define TABLE(kernel) kernel<<<1, kSide>>>(a, b, kSide, y)

int main(int argc, char **) {
  unsigned host[kCells], *a, *b;
  for (int i = 0; i < kCells; ++i) host[i] = i * 2654435761u >> 8;
  cudaMalloc(&a, sizeof host), cudaMalloc(&b, sizeof host);
  cudaMemcpy(a, host, sizeof host, cudaMemcpyHostToDevice);
  cudaMemcpy(b, host, sizeof host, cudaMemcpyHostToDevice);
  if (argc > 1) setenv("CPU_RUNNER_REFUSE", "1", 1);
  for (int span = 256; span > 0; span /= 2) NETWORK(sorts);
  show(a);
  for (int span = 1; span < kCells; span *= 2) NETWORK(merges);
  for (int span = 1; span < kCells; span *= 2) NETWORK(adds);
  for (int span = 1; span < kCells; span *= 2) NETWORK(flips);
  for (int span = 1; span < kCells; span *= 2) NETWORK(carries);
  show(a), show(b);
  for (int span = 1; span < kCells; span *= 2) NETWORK(reuses);
  show(a), show(b);
  for (int span = 1; span < kCells; span *= 2) NETWORK(tallies);
  for (int span = 1; span < kCells; span *= 2) NETWORK(crosses);
  for (int span = 1; span < kCells; span *= 2) NETWORK(shares);
  for (int span = 1; span < kCells; span *= 2) NETWORK(counts);
  show(a), show(b);
  for (int y = 1; y < kSide; y++) TABLE(descends);
  for (int y = 1; y < kSide; y++) TABLE(packs);
  for (int y = 1; y < kSide; y++) TABLE(updates);
  show(a);
  for (int y = 1; y < 9; y++) TABLE(fills);
  for (int y = 1; y < 9; y++) TABLE(scatters);
  for (int y = 1; y < 9; y++) TABLE(chooses);
  for (int y = 1; y < 9; y++) TABLE(leaves);
  for (int y = 1; y < 9; y++) TABLE(spins);
  for (int y = 1; y < 9; y++) { TABLE(wide); narrow<<<2, 32>>>(a, b, kSide, y); }
  show(a);
  cudaDeviceSynchronize();
  printf("%zu allocations\n", cpuRunnerAllocations());
}
