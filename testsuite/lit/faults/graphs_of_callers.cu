// A caller that is not in sight may edit a graph's nodes, so a graph gets the original unless the user rules that out.
// RUN: warpsmith optimize %s -o %t.cu --no-gpu --force coarsen -- -arch=sm_90 -DTORCH_EXTENSION_NAME=x
// RUN: grep -q 'is_capturing[(]' %t.cu
// RUN: warpsmith optimize %s -o %t.cu --no-gpu --force coarsen -- -arch=sm_90 -DWARPSMITH_GRAPHS_ARE_ONLY_REPLAYED
// RUN: grep -q 'lift_fast[(]' %t.cu && not grep -q 'is_capturing[(]' %t.cu
__global__ void lift(int *x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] += 3;
}
void run(int *x, int n, cudaStream_t stream) { lift<<<(n + 255) / 256, 256, 0, stream>>>(x, n); }
