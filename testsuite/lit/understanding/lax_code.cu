// Code that nvcc takes and Clang by itself does not. Each kernel is lifted, and the output builds.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --force coarsen,vectorize,read-only --skip fuse-kernels -- -arch=sm_90 | FileCheck %s --implicit-check-not='cannot parse'
// RUN: nvcc -arch=sm_90 -w -c %t.cu -o %t.o
// CHECK: 9 of 9 kernels rewritten
#define block 256
#define item 3
#define zero 0.0f
#define at(i) (i)

struct Gain {
  __host__ __device__ float inherited(float v) const;
  float added(float v) const;
  __device__ float deviceOnly(float v) const;
};
inline float Gain::inherited(float v) const { return v * 3; }
__host__ __device__ inline float Gain::added(float v) const { return v * 4; }
inline float Gain::deviceOnly(float v) const { return fmaxf(v, threadIdx.y); }

__device__ float declared(float v);
float declared(float v) { return fminf(v, 5); }

template <int N> __device__ float scaled(float v) { return v * N; }
template <> float scaled<2>(float v) { return -v; }

#ifdef __CUDA_ARCH__
#define BOTH __host__ __device__
#else
#define BOTH
#endif
BOTH inline float halved(float v) { return v / 3; }

template <class T> struct Box {
  template <int N> __device__ T times(T v) const { return v * N; }
  template <int N> static __device__ T less(T v) { return v - N; }
};
template <class T> __device__ T untold(T v) {
  Box<T> box;
  return Box<T>::less<1>(box.times<3>(v) / 7);
}

#define KERNEL(name, value)                                                                                            \
  __global__ void name(const float *in, float *out, int n) {                                                           \
    int i = blockIdx.x * blockDim.x + threadIdx.x;                                                                     \
    if (i < n) out[i] = value;                                                                                         \
  }
KERNEL(inherits, Gain().inherited(in[i]))
KERNEL(adds, Gain().added(in[i]))
KERNEL(keepsDevice, Gain().deviceOnly(in[i]))
KERNEL(splits, declared(in[i]))
KERNEL(specializes, scaled<2>(in[i]))
KERNEL(differsBySide, halved(in[i]))
KERNEL(omitsTemplate, untold(in[i]))

struct Scratch { float slots[block]; };
extern __shared__ Scratch scratch;
__global__ void sharesExtern(const float *in, float *out, int n) {
  scratch.slots[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = scratch.slots[n - threadIdx.x];
}

struct Slot {
  float value;
  __device__ Slot() : value(1) {}
};
__global__ void sharesObjects(const float *in, float *out, int n) {
  __shared__ Slot slots[block];
  slots[threadIdx.x].value = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = slots[n - threadIdx.x].value;
}

void run(const float *in, float *out, int n) {
  inherits<<<n / block + 1, block>>>(in, out, n);
  adds<<<n / block + 1, block>>>(in, out, n);
  keepsDevice<<<n / block + 1, block>>>(in, out, n);
  splits<<<n / block + 1, block>>>(in, out, n);
  specializes<<<n / block + 1, block>>>(in, out, n);
  differsBySide<<<n / block + 1, block>>>(in, out, n);
  omitsTemplate<<<n / block + 1, block>>>(in, out, n);
  sharesExtern<<<1, block, sizeof(Scratch)>>>(in, out, block - 1);
  sharesObjects<<<1, block>>>(in, out, block - 1);
}
