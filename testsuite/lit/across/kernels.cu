// Which pairs of kernels are fused or packed, and why the others are not.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --only fuse-kernels,pack -v -- -arch=sm_90 > %t.log 2>&1
// RUN: FileCheck %s --implicit-check-not=warning: < %t.log

#define ARGUMENTS const float *in, float *out, int w, int h
#define PIXEL                                                                                   \
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y; \
  if (x >= w || y >= h) return
#define KERNEL(name, ...) __global__ void name(ARGUMENTS) { PIXEL; __VA_ARGS__; }
#define HERE (y * w + x)
#define FIRST(kernel) kernel<<<grid, block>>>(in, middle, w, h)
#define SECOND(kernel) kernel<<<grid, block>>>(middle, out, w, h)
#define OPEN(name) void name(ARGUMENTS, dim3 grid, dim3 block)
#define ALLOCATE float *middle; cudaMalloc(&middle, w * h * 4)

KERNEL(scale, out[HERE] = 2 * in[HERE])
KERNEL(rowwise, float *row = out + (size_t)y * w; row[x] = in[x + w * y] + 1)
KERNEL(clamped, out[HERE] = in[y * w + min(x + 1, w - 1)] - in[max(y - 1, 0) * w + x])
KERNEL(tested, float sum = 0; for (int u = x - 1; u <= x + 1; ++u) if (u >= 0 && u < w) sum += in[y * w + u]; out[HERE] = sum)
KERNEL(mirrored, out[HERE] = in[(h - 1 - y) * w + x])
KERNEL(doubled, out[HERE] = in[y / 2 * w + x / 2])
KERNEL(unchecked, out[HERE] = in[HERE + 1])
KERNEL(wide, float sum = 0; for (int d = -60; d <= 60; ++d) sum += in[y * w + min(max(x + d, 0), w - 1)]; out[HERE] = sum)
KERNEL(sometimes, if (in[HERE] > 0) out[HERE] = 1)
KERNEL(scatter, out[(int)in[HERE]] = 1)
KERNEL(accumulate, out[HERE] += in[HERE])
KERNEL(ticket, out[HERE] = atomicAdd((int *)in, 1))
KERNEL(total, atomicAdd(out, in[HERE]))
KERNEL(levels, out[HERE] = in[HERE] > 0 ? min((int)in[HERE], 200) & 255 : 0)
KERNEL(signs, if (in[HERE] < 0) out[HERE] = -1.0f; else out[HERE] = 300.0f)
KERNEL(negativeZero, out[HERE] = in[HERE] < 0 ? -0.0f : 1.0f)
KERNEL(fraction, out[HERE] = in[HERE] < 0 ? 0.5f : 1.0f)
__device__ float gain;
KERNEL(global, out[HERE] = gain * in[HERE])

// CHECK-DAG: runs as {{ *}}scale_rowwise{{$}}
OPEN(pointwise) { ALLOCATE; FIRST(scale); SECOND(rowwise); }
// CHECK-DAG: runs as {{ *}}rowwise_clamped{{$}}
OPEN(intoClamps) { ALLOCATE; FIRST(rowwise); SECOND(clamped); }
// CHECK-DAG: runs as {{ *}}tested_scale{{$}}
OPEN(stencilIntoPointwise) { ALLOCATE; FIRST(tested); SECOND(scale); }
// CHECK-DAG: runs as {{ *}}clamped_tested{{$}}
OPEN(stencilIntoStencil) { ALLOCATE; FIRST(clamped); SECOND(tested); }
// CHECK-DAG: runs as {{ *}}scale_mirrored{{$}}
OPEN(intoMirror) { ALLOCATE; FIRST(scale); SECOND(mirrored); }
KERNEL(chosen, out[HERE] = in[y * w + (x < 1 ? 0 : x + 1 >= w ? w - 1 : x + 1)] - in[abs(y - 1) * w + x])
// CHECK-DAG: runs as {{ *}}scale_chosen{{$}}
OPEN(intoChoices) { ALLOCATE; FIRST(scale); SECOND(chosen); }
KERNEL(wrapped, out[HERE] = in[(y + h - 1) % h * w + ((x - 2) % w + w) % w])
// CHECK-DAG: runs as {{ *}}scale_wrapped{{$}}
OPEN(intoWraps) { ALLOCATE; FIRST(scale); SECOND(wrapped); }
// CHECK-DAG: runs as {{ *}}scale_doubled{{$}}
OPEN(intoUpsampling) { ALLOCATE; FIRST(scale); SECOND(doubled); }
// CHECK-DAG: runs as {{ *}}scale_total{{$}}
OPEN(intoReduction) { ALLOCATE; FIRST(scale); SECOND(total); }
// CHECK-DAG: runs as {{ *}}scale_tested{{$}}
OPEN(sideBySide) { ALLOCATE; FIRST(scale); tested<<<grid, block>>>(in, out, w, h); }

// CHECK-DAG: no fuse-kernels at {{.*}}: this may read an element of out that the launch before did not write
OPEN(pastTheEnd) { ALLOCATE; FIRST(scale); SECOND(unchecked); }
// CHECK-DAG: no fuse-kernels at {{.*}}:[[@LINE+2]]:{{.*}}: computing its input again would add about 120 loads a point
// CHECK-DAG: no pack at {{.*}}:{{.*}}: the values of out are not known to fit a narrower type
OPEN(tooMuchWork) { ALLOCATE; FIRST(scale); SECOND(wide); }
// CHECK-DAG: no fuse-kernels at {{.*}}: out is not written on every path
OPEN(holes) { ALLOCATE; FIRST(sometimes); SECOND(clamped); }
// CHECK-DAG: no fuse-kernels at {{.*}}: it is not known which thread writes each element of out
OPEN(scattered) { ALLOCATE; FIRST(scatter); SECOND(scale); }
// CHECK-DAG: no fuse-kernels at {{.*}}: out is updated in place
OPEN(inPlace) { ALLOCATE; FIRST(accumulate); SECOND(clamped); }
// CHECK-DAG: no fuse-kernels at {{.*}}: the result of an atomic cannot be computed twice
OPEN(tickets) { ALLOCATE; FIRST(ticket); SECOND(clamped); }
// CHECK-DAG: no fuse-kernels at {{.*}}: out cannot be computed again, since in is overwritten
OPEN(thereAndBack) { ALLOCATE; FIRST(scale); clamped<<<grid, block>>>(middle, (float *)in, w, h); }
// CHECK-DAG: no fuse-kernels at {{.*}}: other threads of the launch before touch this element of in
OPEN(overwritesInput) { ALLOCATE; clamped<<<grid, block>>>(in, out, w, h); scale<<<grid, block>>>(middle, (float *)in, w, h); }
// CHECK-DAG: no fuse-kernels at {{.*}}: a buffer may overlap the __device__ variable gain
OPEN(usesGlobal) { ALLOCATE; FIRST(scale); SECOND(global); }
// CHECK-DAG: no fuse-kernels at {{.*}}: it shares no buffer with the launch before
OPEN(unrelated) { ALLOCATE; FIRST(scale); scale<<<grid, block>>>(out, out, w, h); }

// CHECK-DAG: runs as {{ *}}levels_packed -> wide_packed{{$}}
// CHECK-DAG: runs as {{ *}}signs_packed -> wide_packed_2{{$}}
// RUN: FileCheck %s --check-prefix=TYPES < %t.cu
// TYPES-DAG: does the work of levels, with middle as unsigned char
// TYPES-DAG: does the work of signs, with middle as short
// TYPES-NOT: does the work of {{negativeZero|fraction}}
OPEN(bytes) { ALLOCATE; FIRST(levels); SECOND(wide); }
OPEN(shorts) { ALLOCATE; FIRST(signs); SECOND(wide); }
// CHECK-DAG: no pack at {{.*}}kernels.cu:32:{{.*}} not known to fit
OPEN(losesSign) { ALLOCATE; FIRST(negativeZero); SECOND(wide); }
// CHECK-DAG: no pack at {{.*}}kernels.cu:33:{{.*}} not known to fit
OPEN(losesFraction) { ALLOCATE; FIRST(fraction); SECOND(wide); }
// CHECK-DAG: no pack at {{.*}}:[[@LINE+1]]:{{.*}}: cudaMemcpy may read 'middle'
OPEN(isRead) { ALLOCATE; FIRST(levels); SECOND(wide); cudaMemcpy(out, middle, 4, cudaMemcpyDeviceToDevice); }

// Launches with nothing in common go together for the sake of one that reads them both, if that joins them.
__global__ void sum(const float *a, const float *b, float *out, int w, int h) { PIXEL; out[HERE] = a[HERE] + b[HERE]; }
__global__ void peek(const float *a, const float *b, float *out, int w, int h) { PIXEL; out[HERE] = a[HERE + 1] + b[HERE + 1]; }
#define ANOTHER float *other; cudaMalloc(&other, w * h * 4)
#define ASIDE(kernel) kernel<<<grid, block>>>(more, other, w, h)
// CHECK-DAG: runs as {{ *}}mirrored_doubled_sum{{$}}
void gathers(ARGUMENTS, const float *more, dim3 grid, dim3 block) { ALLOCATE; ANOTHER; FIRST(mirrored); ASIDE(doubled); sum<<<grid, block>>>(middle, other, out, w, h); }
// RUN: not grep "runs as *doubled_mirrored" %t.log
void staysApart(ARGUMENTS, const float *more, dim3 grid, dim3 block) { ALLOCATE; ANOTHER; FIRST(doubled); ASIDE(mirrored); peek<<<grid, block>>>(middle, other, out, w, h); }
