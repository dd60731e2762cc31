#include "reference.h"

#include <cublas_v2.h>

int main(int argc, char **argv) {
  const Options options{argc, argv};
  Random random(options);
  cublasHandle_t handle;
  require([&] { return cublasCreate(&handle); });
  require([&] { return cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE); });
  const int n = options.integer("n", 1 << 25);
  const float *a = upload(random.floats(n, 0, 1));
  const float *b = upload(random.floats(n, 0, 1));
  float *result = allocate<float>(1);
  timeCalls(options, [&] { return cublasSdot(handle, n, a, 1, b, 1, result); });
  save(options, result, sizeof(float));
}
