// Which multiplies are fused is read from the machine code that nvcc makes with its default, -fmad=true.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --only read-only --force read-only -- -arch=sm_90
// RUN: FileCheck %s < %t.cu
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --only read-only --force read-only -- -arch=sm_90 -fmad=false
// RUN: not grep '^ .*__fmaf_rn(' %t.cu
#include <cuda_fp16.h>

#define PARAMETERS const float *in, float *out, float a, float b, float c, int n
#define AT const int i = blockIdx.x * blockDim.x + threadIdx.x; const float x = in[i]

// CHECK-LABEL: sum_fast(const
// CHECK: __fmaf_rn(a, x, c)
__global__ void sum(PARAMETERS) { AT; out[i] = a * x + c; }

// CHECK-LABEL: difference_fast(const
// CHECK: __fmaf_rn(-a, x, c)
__global__ void difference(PARAMETERS) { AT; out[i] = c - a * x; }

// CHECK-LABEL: two_fast(const
// CHECK: __fmaf_rn({{(a, x, __fmul_rn\(b, c\)|b, c, __fmul_rn\(a, x\))}})
__global__ void two(PARAMETERS) { AT; out[i] = a * x + b * c; }

// CHECK-LABEL: reassigned_fast(const
// CHECK: __fmaf_rn(
__global__ void reassigned(PARAMETERS) { AT; float v = a * x; v += in[i + 1]; out[i] = v; }

// CHECK-LABEL: widened_fast(const
// CHECK: __fma_rn((double)x, 0.1, (double)c)
__global__ void widened(PARAMETERS) { AT; out[i] = x * 0.1 + c; }

// CHECK-LABEL: alone_fast(const
// CHECK: __fmul_rn(a, x)
__global__ void alone(PARAMETERS) { AT; out[i] = a * x; }

// CHECK-LABEL: optional_weight_fast(const
// CHECK: __fmaf_rn(
__global__ void optional_weight(PARAMETERS, const float *weights) {
  AT;
  float total = x;
  for (int k = 0; k < n; k++) total -= in[i + k] * (weights ? weights[k] : 1.0f);
  out[i] = total;
}

// CHECK-LABEL: turned_fast(const
// CHECK: __fmaf_rn(
__global__ void turned(PARAMETERS) {
  AT;
  float sine, cosine, along = 0, across = 0;
  for (int k = 0; k < n; k++) {
    sincosf(x * in[k], &sine, &cosine);
    along += a * cosine;
    across += a * sine;
  }
  sincosf(x * b, &sine, &cosine);
  out[i] = cosine * along + sine * across;
}

// CHECK-LABEL: scattered_fast(const
// CHECK: __fmaf_rn(
__global__ void scattered(PARAMETERS) {
  AT;
  const unsigned first = i * 69069u + 1, second = first * 69069u + 1;
  const float u = first * 2.3e-10f - 0.5f, v = second * 2.3e-10f - 0.5f;
  out[i] = x / (u * u + v * v);
}

// CHECK-LABEL: library_fast(const
// CHECK: fused_sum(__logf(
__global__ void library(PARAMETERS) { AT; out[i] = __logf(x) + c; }

// CHECK-LABEL: scaled_fast(const
// CHECK: open_product(a, x)
__global__ void scaled(PARAMETERS) { AT; out[i] = a * x * 0.5f; }

// nvcc narrows these to floats first, but not one that goes on in doubles.
// CHECK-LABEL: scaled_as_double_fast(const
// CHECK: open_product(a, x), 0.5f
// CHECK: open_product(b, x), 0.25f
// CHECK: fused_scale(expf(
// CHECK: __fmul_rn(c, x)
// CHECK: open_product(x, x), 0.5f
__global__ void scaled_as_double(PARAMETERS) {
  AT;
  out[i] = a * x * 0.5, out[i + n] = b * x / 4.0, out[i + 2 * n] = 0.5 * expf(x), out[i + 3 * n] = c * x * 0.5 + 0.1;
  const float square = (double)x * x;
  out[i + 4 * n] = square * 0.5f;
}

// CHECK-LABEL: doubled_fast(const
// CHECK: __fmul_rn(a, x)
__global__ void doubled(PARAMETERS) { AT; out[i] = a * x * 2.0f; }

// CHECK-LABEL: halves_fast(const
// CHECK: __hfma(
__global__ void halves(PARAMETERS) { AT; out[i] = __half2float(__float2half(a) * __float2half(x) + __float2half(c)); }

// The trip whose weight is 1 has no product of its own, so the other one is fused there.
// CHECK-LABEL: trips_fast(const
// CHECK: __fmaf_rn(v{{.*}}, in[i + 1], a)
// CHECK: __fmaf_rn(a, 2.0f, __fmul_rn(v{{.*}}, in[i + 2]))
__global__ void trips(PARAMETERS) {
  AT;
  float v = x;
  for (int k = 0; k < 4; k++) v = v * in[i + k] + a * (float)k;
  out[i] = v;
}

// The product that is fused is the one before the 1.
// CHECK-LABEL: unit_fast(const

// CHECK: __fmaf_rn(a, x,
__global__ void unit(PARAMETERS) { AT; out[i] = (a * x * 1.0f + c) * powf(fabsf(b), 1.7f); }

// nvcc drops this fabsf, and fuses the square.
// CHECK-LABEL: magnitude_fast(const
// CHECK: __fmaf_rn(fabsf(x), fabsf(x), c)
__global__ void magnitude(PARAMETERS) { AT; out[i] = c + fabsf(x * x); }

// CHECK-LABEL: divided_fast(const
// CHECK: __fmaf_rn(a, x, c)
__global__ void divided(PARAMETERS) { AT; out[i] = a * x / 1.0f + c; }

// CHECK-LABEL: halved_fast(const
// CHECK: fused_scale(expf(
__global__ void halved(PARAMETERS) { AT; out[i] = fmaxf(a, 0.0f) / 2 - expf(x) / 2; }

// A division by a power of two is a product, however the divisor is spelled.
// CHECK-LABEL: stencil_fast(const
// CHECK: __fmaf_rn({{.*}}4096.0f
__global__ void stencil(PARAMETERS) { AT; const float h = 1.0f / 64; out[i] = (x + in[i + 1]) / (h * h) + c; }

// Either term might end in a product, and the divisions' slow paths hide which one the machine code multiplies.
// CHECK-LABEL: variance_fast(const
// CHECK: __fmaf_rn(-{{.*}}mean, mean,
__global__ void variance(PARAMETERS) {
  AT;
  float sum = x, squares = in[i + 1];
  for (int gap = 16; gap > 0; gap /= 2) sum += __shfl_xor_sync(~0u, sum, gap);
  for (int gap = 16; gap > 0; gap /= 2) squares += __shfl_xor_sync(~0u, squares, gap);
  const float mean = sum / n, spread = rsqrtf(squares / n - mean * mean + 1e-5f);
  for (int k = threadIdx.x; k < n; k += blockDim.x) out[blockIdx.x * n + k] = spread * (in[k] - mean);
}

// nvcc moves each weight into its test, so only the last product is fused, though another has the same weight.
// CHECK-LABEL: padded_fast(const
// CHECK-NOT: __fmaf_rn(-0.167f, {{i }}
// CHECK: __fmaf_rn(-0.167f, {{out}}
// CHECK-NOT: __fmaf_rn(-0.167f, {{i }}
__global__ void padded(PARAMETERS) {
  AT;
  out[i * 2] = 0.333f * (i + 1 < n ? in[i + 1] : 0) + 0.167f * (i > 0 ? in[i - 1] : 0) + -0.167f * (i + 1 < n ? in[i + 1] : 0) + 0.333f * out[i * 2];
  out[i * 2 + 1] = -0.167f * (i > 0 ? in[i - 1] : 0) + 0.333f * (i < n ? in[i] : 0) + 0.167f * (i > 1 ? in[i - 2] : 0) + -0.167f * out[i * 2 + 1];
}

// The two products are equal only in some threads, and nvcc fuses the second.
// CHECK-LABEL: sometimes_equal_fast(const
// CHECK: __fmaf_rn(-1.5f, in[i], {{__fmul_rn}}(-1.5f,
__global__ void sometimes_equal(const float *in, const float *other, float *out) {
  AT;
  out[i] = -1.5f * (i % 2 == 0 ? other[i] : in[i]) + -1.5f * in[i];
}

// nvcc moves both halvings behind the test, and rounds once for them and the 4. That shows in tiny values.
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --kernel scaled_arms --force read-only -- -arch=sm_90 | FileCheck %s --check-prefix=ARMS
// ARMS: left alone {{.*}} nvcc scales a product here
__global__ void scaled_arms(PARAMETERS) {
  AT;
  out[i] = in[i + 2] * a + 4 * (a > 0 ? x / 2 : __expf(in[i + 1]) / 2);
}

// The two products differ only in a sine and a cosine. nvcc fuses the first, and the second must not be taken for it.
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --kernel turned --only read-only --force read-only -- -arch=sm_90
// RUN: not grep '^ *const float across = __fmaf_rn(s, cosf' %t.cu
__global__ void turned(const float *a, const float *b, const float *c, float *o, float s, int m, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int k = 0; k < m; k++) sum = sum * c[i + 1] + b[i] * b[i + k];
  float angle = b[i] * (3 * a[i] + s / 2);
  float along = s * cosf(angle) - s * sinf(angle);
  float across = s * sinf(angle) + s * cosf(angle);
  o[i] = across * (s + angle / 2 + c[i + 2] - (along > 0 ? s / (1 + fabsf(across)) : s)) + angle / 2 + sum + angle + angle + along + across;
}

void run_turned(PARAMETERS) { turned<<<n, 256>>>(in, in + n, in + 2 * n, out, a, n, n); }
void run_scaled_arms(PARAMETERS) { scaled_arms<<<n, 256>>>(in, out, a, b, c, n); }
void run_sometimes_equal(const float *in, const float *other, float *out) { sometimes_equal<<<9, 256>>>(in, other, out); }
void run_padded(PARAMETERS) { padded<<<n, 256>>>(in, out, a, b, c, n); }
void run_stencil(PARAMETERS) { stencil<<<n, 256>>>(in, out, a, b, c, n); }
void run_variance(PARAMETERS) { variance<<<n, 256>>>(in, out, a, b, c, n); }
void run_divided(PARAMETERS) { divided<<<n, 256>>>(in, out, a, b, c, n); }
void run_halved(PARAMETERS) { halved<<<n, 256>>>(in, out, a, b, c, n); }
void run_unit(PARAMETERS) { unit<<<n, 256>>>(in, out, a, b, c, n); }
void run_magnitude(PARAMETERS) { magnitude<<<n, 256>>>(in, out, a, b, c, n); }
void run_sum(PARAMETERS) { sum<<<n, 256>>>(in, out, a, b, c, n); }
void run_difference(PARAMETERS) { difference<<<n, 256>>>(in, out, a, b, c, n); }
void run_two(PARAMETERS) { two<<<n, 256>>>(in, out, a, b, c, n); }
void run_reassigned(PARAMETERS) { reassigned<<<n, 256>>>(in, out, a, b, c, n); }
void run_widened(PARAMETERS) { widened<<<n, 256>>>(in, out, a, b, c, n); }
void run_alone(PARAMETERS) { alone<<<n, 256>>>(in, out, a, b, c, n); }
void run_library(PARAMETERS) { library<<<n, 256>>>(in, out, a, b, c, n); }
void run_scaled(PARAMETERS) { scaled<<<n, 256>>>(in, out, a, b, c, n); }
void run_scaled_as_double(PARAMETERS) { scaled_as_double<<<n, 256>>>(in, out, a, b, c, n); }
void run_doubled(PARAMETERS) { doubled<<<n, 256>>>(in, out, a, b, c, n); }
void run_halves(PARAMETERS) { halves<<<n, 256>>>(in, out, a, b, c, n); }
void run_trips(PARAMETERS) { trips<<<n, 256>>>(in, out, a, b, c, n); }
