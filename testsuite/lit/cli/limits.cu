// Past a limit, a kernel is left alone with the reason, and the file's other kernels go on.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu -- -arch=sm_90 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: truncate -s 65M %t.large.cu && %S/Inputs/exits 1 %warpsmith optimize %t.large.cu -o %t.cu --no-gpu | FileCheck %s --check-prefix=FILE
// FILE: error: '{{.*}}large.cu' is larger than the limit of 64 MiB

#define TIMES_8(x) x x x x x x x x
#define TIMES_64(x) TIMES_8(TIMES_8(x))
#define TIMES_512(x) TIMES_8(TIMES_64(x))
#define KERNEL(name, ...)                          \
  __global__ void name(float *data) {              \
    int i = blockIdx.x * blockDim.x + threadIdx.x; \
    float v = data[i];                             \
    __VA_ARGS__;                                   \
    data[i] = v;                                   \
  }

// CHECK: left alone {{.*}} past the limit of 10000 operations
KERNEL(longOne, TIMES_512(TIMES_8(v = v * v + 1;)))
// CHECK: left alone {{.*}} past the limit of 300 levels
KERNEL(deepOne, TIMES_512(if (v < __COUNTER__) v += 1; else) v = 0)
// CHECK: left alone {{.*}} nests expressions too deeply
KERNEL(longSum, v = TIMES_512(v + v +) 1)
// CHECK: 1 of 4 kernels rewritten
KERNEL(largeButWithin, TIMES_64(if (v < __COUNTER__) v += 1; else) v = 0; TIMES_64(v = v * v + 1;))

void run(float *data) { largeButWithin<<<4096, 256>>>(data); }
