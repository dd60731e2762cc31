// A kernel that relies on its warp running in lockstep is reported, and stays as it is whatever is forced.
//
// RUN: %warpsmith optimize %s -o %t.cu --no-gpu --force unstage,merge-threads,unroll -- -arch=sm_90 2>&1 | FileCheck %s
// RUN: not grep -q 'sum_[f]ast' %t.cu
__global__ void sum(const float *in, float *out) {
  __shared__ float cells[64];
  const int t = threadIdx.x;
  cells[t] = in[blockIdx.x * 64 + t];
  __syncthreads();
  volatile float *last = cells;
  // CHECK: lockstep.cu:[[@LINE+1]]:{{.*}} warning: 'sum' is left alone: it takes a warp to run in lockstep: {{.*}} no __syncwarp()
  for (int gap = 32; gap > 0 && t < 32; gap /= 2) last[t] += last[t + gap];
  if (t == 0) out[blockIdx.x] = last[0];
}

void run(const float *in, float *out, int blocks) { sum<<<blocks, 64>>>(in, out); }
