// A file with kernels alone. Without --launch it says what to pass, and with it there is a launcher to call.
//
// DEFINE: %{optimize} = %warpsmith optimize %s -o %t.cu --no-gpu
// DEFINE: %{wrong} = %S/Inputs/exits 2 %{optimize}
// RUN: %{optimize} 2>&1 | FileCheck %s --check-prefix=HINT
// HINT: pass --launch "blur grid={{[0-9]+x[0-9]+}} block=16x16 in.width={{[0-9]+}} in.height={{[0-9]+}} radius={{[0-9]+}} gain=1.5"
//
// RUN: %{optimize} --force specialize,coarsen --launch "blur grid=4x3 block=16x16 in.width=64 in.height=40 radius=1 gain=2" \
// RUN:   --launch "clear<int> grid=8 block=128 n=1000" -- -fmad=false 2>&1 | FileCheck %s --check-prefix=CALL
// CALL: rewrites {{ *}}specialize radius=1
// CALL: call {{ *}}void warpsmith_launch_blur(dim3 grid, dim3 block, size_t shared, cudaStream_t stream, View in, float *out, int radius, float gain)
// CALL: call {{ *}}static void launch_clear(dim3 grid, dim3 block, size_t shared, cudaStream_t stream, int *data, int n)
//
// RUN: cat %t.cu %S/Inputs/calls_blur.cu > %t.program.cu && %cpu-nvcc %t.program.cu -o %t.program
// RUN: rm -f %t.ran && env CPU_RUNNER_LOG=%t.ran %t.program && grep blur_fast %t.ran
//
// RUN: %{wrong} --launch "grid=1 block=1" > %t.log
// RUN: %{wrong} --launch "clear grid=1 block=1" >> %t.log
// RUN: %{wrong} --launch "clear grid=1 block=2048 n=1" >> %t.log
// RUN: %{wrong} --launch "clear grid=1x block=1 n=1" >> %t.log
// RUN: %{wrong} --launch "clear grid=1 block=1 n=9999999999" >> %t.log
// RUN: %{wrong} --launch "clear grid=1 block=1 n=1 size=2" >> %t.log
// RUN: FileCheck %s < %t.log
// CHECK: error: --launch must start with the name of one of blur, clear<int>
// CHECK: error: --launch for 'clear<int>': 'n' is missing; a whole one reads "clear<int> grid=
// CHECK: CUDA has no such grid or block
// CHECK: 'grid' needs one to three sizes
// CHECK: 9999999999 does not fit 'n'
// CHECK: it has no parameter 'size'
struct View {
  const float *data;
  int width, height;
};

__global__ void blur(View in, float *out, int radius, float gain) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= in.width || y >= in.height) return;
  float sum = 0;
  for (int d = -radius; d <= radius; ++d) sum += in.data[min(max(y + d, 0), in.height - 1) * in.width + x];
  out[y * in.width + x] = gain * sum;
}

template <typename T>
__global__ void clear(T *data, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i] = 0;
}
template __global__ void clear<int>(int *, int);
