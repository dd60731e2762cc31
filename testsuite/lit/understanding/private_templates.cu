// The output names nothing that is private, and passes addresses to the tests of memory spaces as pointers.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --force coarsen --skip fuse-kernels -- -arch=sm_90 | FileCheck %s
// RUN: nvcc -arch=sm_90 -w -ptx %t.cu -o %t.ptx
template <int factor> class Scaler {
  template <int n, bool> struct Part;
  template <bool unused> struct Part<3, unused> {
    typedef int Value;
    Value offset;
    __device__ Value of(Value x) const { return x * 3 + offset; }
  };

public:
  __device__ int operator()(int x) const { return Part<factor, true>{7}.of(x); }
};

__global__ void scales(const int *in, int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = Scaler<3>()(in[i]);
}

__global__ void asksWhere(const float *in, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float *from = in + i;
  if (i < n) out[i] = __isGlobal(from) ? in[i] * in[i] + 1 : 0;
}

// CHECK: 2 of 2 kernels rewritten
void run(void *in, void *out, int n) {
  scales<<<n / 256 + 1, 256>>>((int *)in, (int *)out, n);
  asksWhere<<<n / 256 + 1, 256>>>((float *)in, (float *)out, n);
}
