// With -odir, the dependency file still names the source and the plan.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --plan %t.json -- -arch=sm_90
// RUN: rm -rf %t.obj && mkdir %t.obj && %warpsmith nvcc --plan %t.json -arch=sm_90 -MMD -odir %t.obj -c %s
// RUN: grep -F %t.json %t.obj/dependency_folder.d && grep -F %s %t.obj/dependency_folder.d
__global__ void k(const float *x, const float *y, float *out, float a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = a * x[i] + y[i];
}
void go(const float *x, const float *y, float *out, int n) { k<<<(n + 255) / 256, 256>>>(x, y, out, 3.f, n); }
