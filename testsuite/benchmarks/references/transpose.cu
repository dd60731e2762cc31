#include "reference.h"

#include <cublas_v2.h>

int main(int argc, char **argv) {
  const Options options{argc, argv};
  Random random(options);
  cublasHandle_t handle;
  require([&] { return cublasCreate(&handle); });
  const int width = options.integer("width", 4896), height = options.integer("height", 4188);
  const size_t pixels = size_t(width) * height;
  const float *in = upload(random.floats(pixels, 0, 1));
  float *out = allocate<float>(pixels);
  const float one = 1, zero = 0;
  timeCalls(options, [&] {
    return cublasSgeam(handle, CUBLAS_OP_T, CUBLAS_OP_N, height, width, &one, in, width, &zero, out, height, out,
                       height);
  });
  save(options, out, pixels * sizeof(float));
}
