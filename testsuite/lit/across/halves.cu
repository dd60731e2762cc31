// Under `fast`, floats that cannot overflow a half are kept as halves, if the tolerance has room for that.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --only pack --force pack --numerics fast --tolerance 1e-3 --plan %t.json -v -- -arch=sm_90 > %t.log 2>&1
// RUN: FileCheck %s --implicit-check-not=warning: < %t.log
// RUN: %warpsmith apply %t.json %s -o %t.applied.cu -- -arch=sm_90 && cmp %t.cu %t.applied.cu
// RUN: grep '^// warpsmith.*as __half' %t.cu | count 6
// RUN: %cpu-nvcc %t.cu -o %t && %t
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --only pack --force pack --numerics fast --tolerance 1e-4 -- -arch=sm_90
// RUN: cmp %s %t.cu
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --only pack --force pack --numerics reorder --tolerance 1e-3 -- -arch=sm_90
// RUN: cmp %s %t.cu

#define PRODUCER(name, ...)                                                              \
  __global__ void name(const unsigned char *bytes, const float *in, float *out, int n) { \
    int i = blockIdx.x * blockDim.x + threadIdx.x;                                       \
    if (i < n) { __VA_ARGS__; }                                                          \
  }
#define OPEN(name) void name(const unsigned char *bytes, const float *in, float *out, int n)
#define PRODUCE(kernel) kernel<<<(n + 255) / 256, 256>>>(bytes, in, middle, n)
#define ALLOCATE float *middle; cudaMalloc(&middle, n * 4)
#define CONSUME reverse<<<(n + 255) / 256, 256>>>(middle, out, n)

__global__ void reverse(const float *in, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[n - 1 - i];
}

PRODUCER(scaled, out[i] = bytes[i] / 255.0f)
PRODUCER(clamped, out[i] = fminf(fmaxf(in[i], -2.0f), 2.0f))
PRODUCER(summed, float sum = 0; for (int k = 0; k < 9; ++k) sum += bytes[min(i + k, n - 1)] * 0.3f; out[i] = sum)
PRODUCER(unknown, out[i] = in[i] * 0.5f)
PRODUCER(oneSided, out[i] = fminf(in[i], 2.0f))
PRODUCER(large, float sum = 0; for (int k = 0; k < 9; ++k) sum += bytes[min(i + k, n - 1)] * 30.5f; out[i] = sum)
PRODUCER(endless, float sum = 0; for (int k = i; k < n; ++k) sum += bytes[k] * 0.3f; out[i] = sum)

// CHECK-DAG: runs as {{ *}}scaled_packed
OPEN(a) { ALLOCATE; PRODUCE(scaled); CONSUME; }
// CHECK-DAG: runs as {{ *}}clamped_packed
OPEN(b) { ALLOCATE; PRODUCE(clamped); CONSUME; }
// CHECK-DAG: runs as {{ *}}summed_packed
OPEN(c) { ALLOCATE; PRODUCE(summed); CONSUME; }
// CHECK-DAG: halves.cu:32:{{.*}} not known to fit
OPEN(d) { ALLOCATE; PRODUCE(unknown); CONSUME; }
// CHECK-DAG: halves.cu:33:{{.*}} not known to fit
OPEN(e) { ALLOCATE; PRODUCE(oneSided); CONSUME; }
// CHECK-DAG: halves.cu:34:{{.*}} not known to fit
OPEN(f) { ALLOCATE; PRODUCE(large); CONSUME; }
// CHECK-DAG: halves.cu:35:{{.*}} not known to fit
OPEN(g) { ALLOCATE; PRODUCE(endless); CONSUME; }

int main() {
  unsigned char *bytes;
  float *out;
  cudaMallocManaged(&bytes, 256);
  cudaMallocManaged(&out, 256 * sizeof(float));
  for (int i = 0; i < 256; ++i) bytes[i] = i;
  a(bytes, nullptr, out, 256);
  cudaDeviceSynchronize();
  float worst = 0;
  for (int i = 0; i < 256; ++i) worst = fmaxf(worst, fabsf(out[255 - i] - i / 255.0f));
  return !(worst > 1e-5f && worst < 5e-4f);
}
