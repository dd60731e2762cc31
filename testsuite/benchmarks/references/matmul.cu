#include "reference.h"

#include <cublas_v2.h>

int main(int argc, char **argv) {
  const Options options{argc, argv};
  Random random(options);
  cublasHandle_t handle;
  require([&] { return cublasCreate(&handle); });
  const int m = options.integer("m", 4096), n = options.integer("n", 4096), k = options.integer("k", 2048);
  const float *a = upload(random.floats(size_t(m) * k, -1, 1));
  const float *b = upload(random.floats(size_t(k) * n, -1, 1));
  float *c = allocate<float>(size_t(m) * n);
  const float one = 1, zero = 0;
  // cuBLAS goes by columns, so the operands change places.
  timeCalls(options,
            [&] { return cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, n, a, k, &zero, c, n); });
  save(options, c, size_t(m) * n * sizeof(float));
}
