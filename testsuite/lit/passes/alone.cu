// A pass runs by itself, and the IR can be printed after any.
//
// DEFINE: %{flags} = --no-gpu -- -arch=sm_90
// RUN: %warpsmith analyze %s --passes specialize %{flags} | FileCheck %s --check-prefix=SPECIALIZE
// SPECIALIZE: // blur after specialize
// SPECIALIZE: // require radius == 1
// SPECIALIZE: blockIdx.x * blockDim.x
// SPECIALIZE: for (int d = -1; d < 2; ++d)
//
// RUN: %warpsmith analyze %s --passes split-border --print-after nest,split-border %{flags} | FileCheck %s --check-prefix=BORDER
// BORDER: // blur after nest
// BORDER: // grid axis i in [0LL, i_end){{$}}
// BORDER: in[min(max(i + d, 0), n - 1)]
// BORDER: // blur after split-border
// BORDER: interior [i_inner_begin, i_inner_end)
// BORDER: for (int d = -radius;
// BORDER-NEXT: sum += in[i + d];
//
// RUN: not %warpsmith analyze %s --passes splitborder %{flags} 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: --passes: no pass is called 'splitborder'; choose from all,
//
// A forced rewrite displaces those that would keep it from applying.
// RUN: %warpsmith optimize %s -o %t.cu --force texture %{flags} | grep rewrites | FileCheck %s --check-prefix=FORCED --implicit-check-not=vectorize
// FORCED: rewrites {{.*}}texture in
__global__ void blur(const float *in, float *out, int n, int radius) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int d = -radius; d <= radius; ++d) sum += in[min(max(i + d, 0), n - 1)];
  out[i] = sum;
}
void run(const float *in, float *out, int n) { blur<<<(n + 255) / 256, 256>>>(in, out, n, 1); }
