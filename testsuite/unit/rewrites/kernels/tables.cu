// Costly functions of small integers.

// Each lut_ kernel needs one table of 256 entries.
#define MAP(name, T) __global__ void name(const T *in, float *out, int n, float gamma)
MAP(lut_usual, uchar) {
  ELEMENT(i);
  out[i] = 255 * powf(in[i] / 255.f, gamma);
}
MAP(lut_in_steps, uchar) {
  ELEMENT(i);
  float v = in[i] / 255.f, curve = powf(v, gamma);
  out[i] = curve * 255;
}
MAP(lut_double, uchar) {
  ELEMENT(i);
  out[i] = pow(in[i] / 255.0, 1.0 / gamma);
}
MAP(lut_signed, signed char) {
  ELEMENT(i);
  out[i] = expf(in[i] / 100.f);
}
MAP(lut_masked, int) {
  ELEMENT(i);
  out[i] = expf((in[i] & 255) * -gamma);
}
MAP(lut_twice, uchar) {
  ELEMENT(i);
  out[i] = powf(in[i], gamma) - powf(in[i + 1], gamma);
}
MAP(lut_piecewise, uchar) {
  ELEMENT(i);
  float v = in[i] / 255.f;
  out[i] = v < 0.04f ? v / 12.92f : powf(v, gamma);
}
MAP(likeness, uchar) {
  ELEMENT(i);
  int step = in[i] - in[i + 1];
  out[i] = expf(-step * step / (gamma * 1000));
}
MAP(untabled_cheap, uchar) {
  ELEMENT(i);
  out[i] = in[i] * gamma + 1;
}
MAP(untabled_floats, float) {
  ELEMENT(i);
  out[i] = powf(in[i], gamma);
}
MAP(untabled_shorts, unsigned short) {
  ELEMENT(i);
  out[i] = powf(in[i], gamma);
}
MAP(untabled_position, uchar) {
  ELEMENT(i);
  out[i] = powf(in[i], i);
}
MAP(divides_by_byte, uchar) {
  ELEMENT(i);
  int v = in[i];
  out[i] = v > 0 ? expf(255 / v * -gamma) : 0;
}
