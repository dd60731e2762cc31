// Expressions whose printed form the tests spell out.

__global__ void prints_brackets(int *out, int a, int b, int c) {
  out[0] = (a - b) - c;
  out[1] = a - (b - c);
  out[2] = (a * b) + (c);
  out[3] = a * (b + c);
  out[4] = a / (b * c);
  out[5] = a * (b / c);
  out[6] = - -a;
  out[7] = -(a + b);
  out[8] = (a > 0 ? b : c) + 1;
  out[9] = (a > 0) ? b : (c > 0 ? a : 1);
}
__global__ void prints_mixtures(int *out, int a, int b, int c) {
  out[0] = a & b | c;
  out[1] = a << b + c;
  out[2] = a + b & c;
  out[3] = (a & b) == c;
  out[4] = a < b == b < c;
  out[5] = a < b && b < c || a == c;
}
__global__ void prints_floats(float *out, float a, float b, float c) {
  out[0] = a + (b + c);
  out[1] = a * (b * c);
  out[2] = a * 0.1;
}
__global__ void prints_conversions(long long *out, int a, unsigned u, uchar byte) {
  out[0] = (int)byte + (int)byte;
  out[1] = (long long)a * (long long)a;
  out[2] = (long long)(a * a);
  out[3] = a / u;
  out[4] = (uchar)a;
  out[5] = (float)a / (float)a;
  out[6] = (long long)a << byte;
  out[7] = 1LL << a;
}
__global__ void takes_our_names(const float *in, float *out, int n, int i_end, float tile_x) {
  ELEMENT(i);
  out[i] = in[i] * tile_x + i_end;
}
__global__ void prints_subscripts(const int *in, int *out, signed char small, int a) {
  out[0] = in[(unsigned short)small];
  out[1] = in[(size_t)a];
}
__global__ void hides_min(const float *in, float *out, int n, float min) {
  ELEMENT(i);
  out[i] = in[i] - min;
}
