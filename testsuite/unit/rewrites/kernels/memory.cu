// Accesses that can be widened, or must keep their order.

__global__ void grey(const uchar *in, uchar *out, int n) {
  ELEMENT(i);
  out[i] = (in[3 * i] + in[3 * i + 1] + in[3 * i + 2]) / 3;
}
struct Particle {
  float x, y, z, mass;
};
__global__ void moments(const Particle *in, float *out, int n) {
  ELEMENT(i);
  out[i] = (in[i].x + in[i].y + in[i].z) * in[i].mass;
}
__global__ void invert_pixels(const uchar4 *in, uchar4 *out, int n) {
  ELEMENT(i);
  uchar4 p = in[i];
  out[i] = make_uchar4(~p.x, ~p.y, ~p.z, p.w);
}
__global__ void invert_image(const uchar *in, uchar *out, int w, int h) {
  PIXEL(x, y);
  out[y * w + x] = y - in[y * w + x];
}
__global__ void reverse(const float *in, float *out, int n) {
  ELEMENT(i);
  out[i] = in[n - 1 - i];
}
__global__ void store_then_load(const float *in, float *out, float *copy, int n) {
  ELEMENT(i);
  out[i] = 0;
  copy[i] = in[i];
}
__global__ void scatter(const int *in, int *out) { out[in[GLOBAL_X]] = 1; }
__global__ void restricted(const float *__restrict__ in, float *out, int n) {
  ELEMENT(i);
  out[i] = in[i];
}
__device__ float total;
__global__ void sets_global(const float *in, int n) {
  ELEMENT(i);
  if (in[i] > 0) total = 1;
}
__global__ void heavy(const float *in, float *out, int n) {
  ELEMENT(i);
  float v = in[i];
#pragma unroll
  for (int k = 0; k < 200; k++) v = sinf(v);
  out[i] = v;
}
__global__ void copy_pairs(const float *in, float *out, int n) {
  ELEMENT(i);
  out[2 * i] = in[2 * i];
  out[2 * i + 1] = in[2 * i + 1];
}

__global__ void wrapping_quads_cast(const float *in, float *out, int n, int r) {
  __shared__ float sums[1024];
  const float4 v = *(const float4 *)(in + blockIdx.x * r + threadIdx.x * 4);
  sums[threadIdx.x] = v.x + v.y + v.z + v.w;
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = sums[blockDim.x - 1 - threadIdx.x];
}

__global__ void wrapping_quads_named(const float *in, float *out, int n, int r) {
  __shared__ float sums[1024];
  const unsigned first = blockIdx.x * r + threadIdx.x * 4;
  const float4 v = reinterpret_cast<const float4 *>(&in[first])[0];
  sums[threadIdx.x] = v.x + v.y + v.z + v.w;
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = sums[blockDim.x - 1 - threadIdx.x];
}
