#include "reference.h"

#include <cublas_v2.h>
#include <cuda_fp16.h>

static const __half *randomMatrix(Random &random, size_t count) {
  const std::vector<float> values = random.floats(count, -1, 1);
  return upload(std::vector<__half>(values.begin(), values.end()));
}

int main(int argc, char **argv) {
  const Options options{argc, argv};
  Random random(options);
  cublasHandle_t handle;
  require([&] { return cublasCreate(&handle); });
  const int m = options.integer("m", 4096), n = options.integer("n", 4096), k = options.integer("k", 4096);
  const __half *a = randomMatrix(random, size_t(m) * k), *b = randomMatrix(random, size_t(k) * n);
  float *c = allocate<float>(size_t(m) * n);
  const float one = 1, zero = 0;
  // cuBLAS goes by columns, so the operands change places.
  timeCalls(options, [&] {
    return cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, CUDA_R_16F, n, a, CUDA_R_16F, k, &zero, c,
                        CUDA_R_32F, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  });
  save(options, c, size_t(m) * n * sizeof(float));
}
