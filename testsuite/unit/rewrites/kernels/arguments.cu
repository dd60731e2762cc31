// Arguments that shape a loop or an index.

// Each radius_ kernel reads 2 * r + 1 neighbours.
#define RADIUS(name) __global__ void name(const float *in, float *out, int n, int r)
RADIUS(radius_centred) {
  ELEMENT(i);
  float sum = 0;
  for (int k = -r; k <= r; k++) sum += in[i + r + k];
  out[i] = sum;
}
RADIUS(radius_diameter) {
  ELEMENT(i);
  float sum = 0;
  int taps = 2 * r + 1;
  for (int k = 0; k < taps; k++) sum += in[i + k];
  out[i] = sum;
}
RADIUS(radius_absolute) {
  ELEMENT(i);
  float sum = 0;
  for (int k = i; k <= i + 2 * r; k++) sum += in[k];
  out[i] = sum;
}
RADIUS(radius_down) {
  ELEMENT(i);
  float sum = 0;
  for (int k = 2 * r; k >= 0; k--) sum += in[i + k];
  out[i] = sum;
}
RADIUS(radius_while) {
  ELEMENT(i);
  float sum = 0;
  int k = 0;
  while (k <= 2 * r) {
    sum += in[i + k];
    k++;
  }
  out[i] = sum;
}
RADIUS(radius_post_increment) {
  ELEMENT(i);
  float sum = 0;
  int k = 0;
  while (k <= 2 * r) sum += in[i + k++];
  out[i] = sum;
}
RADIUS(radius_not_equal) {
  ELEMENT(i);
  float sum = 0;
  for (int k = 0; k != 2 * r + 1; ++k) sum += in[i + k];
  out[i] = sum;
}
RADIUS(rough_radius_do) {
  ELEMENT(i);
  float sum = 0;
  int k = 0;
  do sum += in[i + k];
  while (++k <= 2 * r);
  out[i] = sum;
}
RADIUS(radius_pointer) {
  ELEMENT(i);
  float sum = 0;
  const float *p = in + i;
  for (int k = -r; k <= r; k++) sum += *p++;
  out[i] = sum;
}
RADIUS(radius_pointer_bound) {
  ELEMENT(i);
  float sum = 0;
  for (const float *p = in + i; p <= in + i + 2 * r; p++) sum += *p;
  out[i] = sum;
}
RADIUS(radius_unsigned) {
  ELEMENT(i);
  float sum = 0;
  for (unsigned k = 0; k <= 2 * r; k++) sum += in[i + k];
  out[i] = sum;
}
RADIUS(radius_size_t) {
  ELEMENT(i);
  float sum = 0;
  for (size_t k = 0; k < 2 * r + 1; k++) sum += in[i + k];
  out[i] = sum;
}
RADIUS(radius_short) {
  ELEMENT(i);
  float sum = 0;
  for (short k = 0; k <= 2 * r; k++) sum += in[i + k];
  out[i] = sum;
}
RADIUS(radius_in_guard) {
  int i = GLOBAL_X;
  if (i < r || i >= n - r) return;
  float sum = 0;
  for (int k = -r; k <= r; k++) sum += in[i + k];
  out[i] = sum;
}
RADIUS(radius_cut_short) {
  ELEMENT(i);
  float sum = 0;
  for (int k = 0; k <= 2 * r && i + k < n; k++) sum += in[i + k];
  out[i] = sum;
}
__global__ void first_channel(const uchar *in, uchar *out, int n, int c) {
  ELEMENT(i);
  out[i] = in[i * c];
}
__global__ void tree_sum(const float *in, float *out) {
  __shared__ float partial[256];
  partial[threadIdx.x] = in[GLOBAL_X];
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = partial[0];
}
