// Multiplies that nvcc may fuse into adds.

#define FLOATS(name, ...)                                                                                              \
  __global__ void name(float *out, float a, float b, float c, float d, int n) { __VA_ARGS__; }
FLOATS(product_plus, out[0] = a * b + c)
FLOATS(minus_product, out[0] = c - a * b)
FLOATS(product_minus, out[0] = a * b - c)
FLOATS(two_products, out[0] = a * b + c * d)
FLOATS(named_product, float p = a * b; out[0] = p + c)
FLOATS(product_of_old_value, float p = out[1] * b; out[1] = 0; out[0] = p + c)
FLOATS(product_before_loop, float p = a * b; for (int k = 0; k < n; k++) out[k] += p)
FLOATS(product_alone, out[0] = a * b)
FLOATS(double_product, out[0] = a * 0.1 + c)
FLOATS(no_product, out[0] = a + b)
