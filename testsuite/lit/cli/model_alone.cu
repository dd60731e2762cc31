// With no GPU the model chooses, says so, and accounts for every kernel. One that cannot be rewritten stops no other.
//
// RUN: env CUDA_VISIBLE_DEVICES= %warpsmith optimize %s -o %t.cu --run "" --skip unroll --report %t.json \
// RUN:   -- -arch=sm_90 > %t.log 2>&1
// RUN: FileCheck %s --check-prefix=SUMMARY < %t.log
// RUN: FileCheck %s --check-prefix=REPORT < %t.json
// RUN: FileCheck %s --check-prefix=OUTPUT < %t.cu
// RUN: %warpsmith analyze %s --kernel columns 2>&1 | FileCheck %s --check-prefix=ANALYSIS

// SUMMARY: note: no usable GPU
// SUMMARY: model_alone.cu:{{[0-9]+:[0-9]+}}: warning: 'shift' is left alone
// SUMMARY: {{^}}columns (
// SUMMARY-NEXT: bound {{ *}}memory{{.*}}, from the model
// SUMMARY-NEXT: rewrites {{.*}}coalesce
// SUMMARY: {{^}}shift (
// SUMMARY: {{^}}unused (
// SUMMARY: left alone {{ *}}this file does not launch it
// SUMMARY: 1 of 3 kernels rewritten, unmeasured and unverified

// REPORT: "version": 1
// REPORT: "measured": false
// REPORT: "name": "columns"
// REPORT: "bound": "memory"
// REPORT: "evidence": "model"
// REPORT: "applied": [
// REPORT: "coalesce"
// REPORT: "rewrite": "unroll",
// REPORT-NEXT: "reason": "--only or --skip excludes it"
// REPORT: "before_ms": null
// REPORT: "smallest_launch": 262144
// REPORT: "name": "shift"
// REPORT: "bound":
// REPORT: "applied": []

// OUTPUT: {{^}}// warpsmith: columns, unmeasured and unverified; {{.*}}coalesce

// ANALYSIS: note: without --run or --capture the model works alone
// ANALYSIS: 1 kernel, modelled for
// ANALYSIS: roofline
// ANALYSIS: registers {{ *[0-9]+}}; 0 bytes spilled
__global__ void columns(const float *in, float *out, int width, int height) {
  int y = blockIdx.x * blockDim.x + threadIdx.x;
  int x = blockIdx.y * blockDim.y + threadIdx.y;
  // ANALYSIS: uncoalesced {{.*}}model_alone.cu:[[@LINE+1]]:
  if (x < width && y < height) out[y * width + x] = 2 * in[y * width + x];
}
// ANALYSIS: would try {{.*}}coalesce

__global__ void shift(float *data, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i + 1 < n) data[i] = data[i + 1];
}

__global__ void unused(int *out) { out[threadIdx.x] = 0; }

void run(const float *in, float *out, int width, int height) {
  columns<<<dim3((height + 31) / 32, (width + 7) / 8), dim3(32, 8)>>>(in, out, width, height);
  shift<<<(width + 255) / 256, 256>>>(out, width);
}
