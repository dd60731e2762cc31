// Kernels that use Eigen and GLM are rewritten, beside Thrust, and beside a kernel that Clang cannot parse.
//
// REQUIRES: eigen-and-glm
// DEFINE: %{flags} = -arch=sm_90 --expt-relaxed-constexpr -I/usr/include/eigen3
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --force coarsen --skip fuse-kernels -- %{flags} -fmad=false | FileCheck %s
// RUN: nvcc %{flags} -w -ptx %t.cu -o %t.ptx
#include <Eigen/Core>
#include <cuda.h>
#include <cuda_fp16.h>
#include <glm/glm.hpp>
#include <thrust/complex.h>

// CHECK: braces
// CHECK: Clang cannot parse
__global__ void braces(__half2 *pairs, __half one) { pairs[threadIdx.x] = {one, one}; }

__global__ void withEigen(const Eigen::Vector3f *in, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = (in[i] + Eigen::Vector3f(1, 2, 3)).dot(in[i]);
}

__global__ void withGlm(const glm::vec3 *in, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = glm::dot(in[i] * 2.0f, glm::vec3(in[i].b, in[i][1], 1));
}

__global__ void withThrust(const thrust::complex<float> *in, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = (in[i] * thrust::conj(in[i])).real();
}

// CHECK: 3 of 4 kernels rewritten
void run(void *in, float *out, int n) {
  withEigen<<<n / 256 + 1, 256>>>((Eigen::Vector3f *)in, out, n);
  withGlm<<<n / 256 + 1, 256>>>((glm::vec3 *)in, out, n);
  withThrust<<<n / 256 + 1, 256>>>((thrust::complex<float> *)in, out, n);
}
