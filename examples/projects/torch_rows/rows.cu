// Centres each row of a matrix on its mean, with one thread for a row.
#include <ATen/Dispatch.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

template <typename scalar_t>
__global__ void centre_rows(const scalar_t *x, scalar_t *y, int rows, int columns) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int c = 0; c < columns; ++c) sum += x[row * columns + c];
  for (int c = 0; c < columns; ++c) y[row * columns + c] = (float)x[row * columns + c] - sum / columns;
}

at::Tensor centre(const at::Tensor &x) {
  TORCH_CHECK(x.is_cuda() && x.is_contiguous() && x.dim() == 2, "x must be a contiguous CUDA matrix");
  at::Tensor y = at::empty_like(x);
  const int rows = x.size(0), columns = x.size(1);
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "centre", [&] {
    centre_rows<scalar_t><<<(rows + 255) / 256, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(
        x.data_ptr<scalar_t>(), y.data_ptr<scalar_t>(), rows, columns);
  });
  return y;
}

TORCH_LIBRARY(rows, library) { library.def("centre", &centre); }
