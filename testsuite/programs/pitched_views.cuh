// A view of a pitched image, and kernels on it.
#pragma once

namespace imaging {

template <typename T>
struct View {
  T *data;
  size_t step;
  int cols, rows;

  __host__ __device__ T *ptr(int y) const { return (T *)((char *)data + y * step); }
  __device__ T &operator()(int y, int x) const { return ptr(y)[x]; }
};

__global__ void scharr(const View<float> src, View<float> dx, View<float> dy) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x + 1;
  const int y = blockIdx.y * blockDim.y + threadIdx.y + 1;
  if (x >= src.cols - 1 || y >= src.rows - 1) return;
  const float *above = src.ptr(y - 1) + x, *here = src.ptr(y) + x, *below = src.ptr(y + 1) + x;
  dx(y, x) = 3 * (above[1] - above[-1]) + 10 * (here[1] - here[-1]) + 3 * (below[1] - below[-1]);
  dy(y, x) = 3 * (below[-1] - above[-1]) + 10 * (*below - *above) + 3 * (below[1] - above[1]);
}

template <typename T>
__global__ void addWeighted(View<T> a, T alpha, View<T> b, T beta) {
  int x = blockDim.x * blockIdx.x + threadIdx.x;
  int y = blockDim.y * blockIdx.y + threadIdx.y;
  if (x < a.cols && y < a.rows) b(y, x) = a(y, x) * alpha + b(y, x) * beta;
}

}  // namespace imaging
