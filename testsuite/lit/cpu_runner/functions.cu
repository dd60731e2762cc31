// Intrinsics and runtime calls against values worked out from their definitions.
// RUN: cpu-nvcc %s -o %t
// RUN: %t | FileCheck %s
// CHECK: device checked
// CHECK: host checked
#include <cuda.h>
#include <type_traits>

static_assert(alignof(float4) == 16 && alignof(uchar4) == 4 && alignof(float3) == 4 && sizeof(uchar3) == 3);
static_assert(std::is_same_v<decltype(pow(1.f, 2)), double> && std::is_same_v<decltype(pow(1.f, 2.f)), float>);
static_assert(std::is_same_v<decltype(sqrt(1.f)), float> && std::is_same_v<decltype(abs(1.f)), float>);

__constant__ int table[3];

__global__ void compute(float nearOne, float zero) {
  assert(table[2] == 9);
  assert(min(-1, 1u) == 1 && max(-1, 1) == 1 && max(1.f, 2.5) == 2.5 && min(NAN, 3.f) == 3);
  assert(signbit(fminf(zero, -zero)) && signbit(fminf(-zero, zero)) && !signbit(fmaxf(-zero, zero)));
  assert(nearOne * nearOne - 1 == 0x1p-11f && __fmaf_rn(nearOne, nearOne, -1) == 0x1p-11f + 0x1p-24f);
  assert(int(1 / zero) == INT_MAX && unsigned(-nearOne) == 0 && __float2int_rn(2.5f) == 2 && __float2int_rz(NAN) == 0);
  assert(__float_as_uint(-2.f) == 0xc0000000 && __saturatef(NAN) == 0 && rsqrtf(4) == 0.5f && __expf(0) == 1);
  assert(__byte_perm(0x33221100, 0x77665544, 0x0752) == 0x00775522);
  assert(__funnelshift_r(0x33221100, 0x77665544, 40) == 0x44332211 && __funnelshift_lc(1, 2, 40) == 1);
  assert(__vminu2(0x0001ffff, 0x00020003) == 0x00010003 && __vmins2(0x0001ffff, 0x00020003) == 0x0001ffff);
  assert(__vimax3_u16x2(0x00010009, 0x00050002, 0x00030004) == 0x00050009);
  assert(__vaddus4(0xf0010203, 0x20010101) == 0xff020304 && __vcmpgtu4(0x05000500, 0x04040505) == 0xff000000);
  assert(__dp4a(0xff020304u, 0x01010101u, 1u) == 265 && __dp4a(int(0xff020304), 0x01010101, 1) == 9);
  assert(__mul24(0x1ffffff, 5) == -5 && __umulhi(1u << 31, 6) == 3 && __clz(0) == 32 && __brev(1) == 1u << 31);
  printf("device checked\n");
}

int main() {
  int nine = 9;
  cudaMemcpyToSymbol(table, &nine, sizeof nine, 2 * sizeof nine);
  compute<<<1, 1>>>(1 + 0x1p-12f, 0);

  char *image, rows[6];
  size_t pitch, bytes;
  cudaMallocPitch(&image, &pitch, 3, 2);
  assert(pitch == 512 && size_t(image) % 256 == 0);
  cudaMemcpy2D(image, pitch, "abcdef", 3, 3, 2, cudaMemcpyHostToDevice);
  cudaMemcpy2D(rows, 3, image, pitch, 3, 2, cudaMemcpyDeviceToHost);
  assert(image[pitch] == 'd' && memcmp(rows, "abcdef", 6) == 0);

  decltype(&cuMemGetAddressRange) range;
  cudaGetDriverEntryPointByVersion("cuMemGetAddressRange", (void **)&range, 12000, cudaEnableDefault);
  CUdeviceptr base;
  assert(range(&base, &bytes, CUdeviceptr(image + 1023)) == CUDA_SUCCESS && base == CUdeviceptr(image) && bytes == 1024);
  assert(range(&base, &bytes, CUdeviceptr(image + 1024)) == CUDA_ERROR_NOT_FOUND);

  char *large;
  size_t size = 100'000'001;
  cudaMalloc(&large, size);
  large[0] = large[1] = large[size / 2] = large[size - 1] = 1;
  cudaMemset(large + 1, 0, size - 1);
  assert(large[0] == 1 && large[1] == 0 && large[size / 2] == 0 && large[size - 1] == 0);
  assert(cudaMemset(large + 1, 0, size) == cudaErrorInvalidValue);
  printf("host checked\n");
}
