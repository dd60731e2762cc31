#include "reference.h"

#include <cublas_v2.h>

static const double *randomMatrix(Random &random, size_t count) {
  std::vector<double> values(count);
  for (double &value : values) {
    const double coarse = random.next(), fine = random.next();
    value = (coarse + fine / 2147483648.0) / 1073741824.0 - 1.0;
  }
  return upload(values);
}

int main(int argc, char **argv) {
  const Options options{argc, argv};
  Random random(options);
  cublasHandle_t handle;
  require([&] { return cublasCreate(&handle); });
  const int m = options.integer("m", 2048), n = options.integer("n", 2048), k = options.integer("k", 2048);
  const double *a = randomMatrix(random, size_t(m) * k), *b = randomMatrix(random, size_t(k) * n);
  double *c = allocate<double>(size_t(m) * n);
  const double one = 1, zero = 0;
  // cuBLAS goes by columns, so the operands change places.
  timeCalls(options,
            [&] { return cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, n, a, k, &zero, c, n); });
  save(options, c, size_t(m) * n * sizeof(double));
}
