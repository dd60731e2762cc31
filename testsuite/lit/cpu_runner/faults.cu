// Each planted fault stops the program or changes its result; the same kernels are clean on good arguments.
// RUN: cpu-nvcc %s -o %t

// RUN: %t store 99
// RUN: not %t store 100 2>&1 | FileCheck %s --check-prefix=OUTSIDE
// RUN: not %t store -1 2>&1 | FileCheck %s --check-prefix=OUTSIDE
// OUTSIDE: heap-buffer-overflow
// OUTSIDE: faults.cu:[[#@LINE+1]]
__global__ void store(char *data, int at) { data[at] = 1; }

// RUN: %t wide 16
// RUN: not %t wide 8 2>&1 | FileCheck %s --check-prefix=MISALIGNED
// RUN: not %t wide 96 2>&1 | FileCheck %s --check-prefix=TAIL
// RUN: %t readOnly 8
// RUN: not %t readOnly 4 2>&1 | FileCheck %s --check-prefix=MISALIGNED
// RUN: %t wideStore 4
// RUN: not %t wideStore 2 2>&1 | FileCheck %s --check-prefix=MISALIGNED
// MISALIGNED: misaligned address
// TAIL: ERROR: AddressSanitizer
__global__ void wide(char *data, int at) {
  float4 value = *reinterpret_cast<float4 *>(data + at);
  data[0] = value.x > 0;
}
__global__ void readOnly(char *data, int at) { data[0] = __ldg(reinterpret_cast<const uint2 *>(data + at)).x; }
__global__ void wideStore(char *data, int at) { *reinterpret_cast<uchar4 *>(data + at) = make_uchar4(1, 2, 3, 4); }

// RUN: %t passed 16
// RUN: not %t passed 4 2>&1 | FileCheck %s --check-prefix=MISALIGNED
__device__ char sign(float4 value) { return value.x > 0; }
__global__ void passed(char *data, int at) { data[0] = sign(*reinterpret_cast<float4 *>(data + at)); }

// RUN: %t multiply 32767
// RUN: not %t multiply 32768 2>&1 | FileCheck %s --check-prefix=OVERFLOW
// OVERFLOW: signed integer overflow
__global__ void multiply(char *data, int factor) { data[0] = factor * 65536; }

// RUN: %t tile 7
// RUN: not %t tile 8 2>&1 | FileCheck %s --check-prefix=BOUNDS
// BOUNDS: index 8 out of bounds
__global__ void tile(char *, int at) {
  __shared__ int cells[4][8];
  cells[1][at] = 1;
}

// RUN: %t dynamic 9
// RUN: not %t dynamic 10 2>&1 | FileCheck %s --check-prefix=DYNAMIC
// DYNAMIC: use-after-poison
__global__ void dynamic(char *, int at) {
  extern __shared__ int cells[];
  cells[at] = 1;
}

// RUN: %t mask 3
// RUN: not %t mask 1 2>&1 | FileCheck %s --check-prefix=MASK
// MASK: lane 1 is missing from its own mask
__global__ void mask(char *, int lanes) { __syncwarp(lanes); }

// RUN: not %t deadlock 0 2>&1 | FileCheck %s --check-prefix=DEADLOCK
// DEADLOCK: deadlock
__global__ void deadlock(char *, int) { threadIdx.x ? __syncwarp() : __syncthreads(); }

// RUN: %t race 0 | FileCheck %s --check-prefix=FORWARD
// RUN: env CPU_RUNNER_ORDER=reverse %t race 0 | FileCheck %s --check-prefix=REVERSE
// RUN: not env CPU_RUNNER_ORDER=sideways %t race 0
// FORWARD: data[0] = 11
// REVERSE: data[0] = 0
__global__ void race(char *data, int) { data[0] = 10 * blockIdx.x + threadIdx.x; }

// Neither fresh memory nor the last block's shared memory reads as anything useful.
// RUN: %t store 1 | FileCheck %s --check-prefix=GARBAGE
// RUN: %t stale 0 | FileCheck %s --check-prefix=GARBAGE
// GARBAGE: data[0] = 123
__global__ void stale(char *data, int) {
  __shared__ char cell;
  if (blockIdx.x == 0) cell = 5;
  data[0] = cell;
}

#define TRY(kernel)                                                                                                    \
  if (strcmp(argv[1], #kernel) == 0) kernel<<<2, 2, 40>>>(data, atoi(argv[2]))

int main(int, char **argv) {
  char *data;
  cudaMallocManaged(&data, 100);
  TRY(store);
  TRY(wide);
  TRY(readOnly);
  TRY(wideStore);
  TRY(passed);
  TRY(multiply);
  TRY(tile);
  TRY(dynamic);
  TRY(mask);
  TRY(deadlock);
  TRY(race);
  TRY(stale);
  printf("data[0] = %d\n", data[0]);
}
