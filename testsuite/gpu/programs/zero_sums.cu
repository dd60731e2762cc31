// Float sums that start at -0, in the usual ways of making them. The terms are zeros, ones or a denormal power of
// two, so the order of the atomics cannot show. It prints digests of the bits.
#include <cstdio>
#include <cstring>
#include <vector>

constexpr int kCells = 64;

__global__ void direct(const float *in, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(out, in[i]);
}

__global__ void binned(const float *in, float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&out[i % 29 * 2], in[i]);
}

__global__ void tree(const float *in, float *out, int n) {
  __shared__ float part[256];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  part[t] = i < n ? in[i] : 0;
  __syncthreads();
  for (int step = 128; step > 0; step /= 2) {
    if (t < step) part[t] += part[t + step];
    __syncthreads();
  }
  if (t == 0) atomicAdd(out, part[0]);
}

__global__ void blockTotal(const float *in, float *out, int n) {
  __shared__ float total;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) atomicAdd(&total, in[i]);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(out, total);
}

template <bool skipsZeros>
__global__ void blockBins(const float *in, float *out, int n) {
  __shared__ float bins[kCells];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (t < kCells) bins[t] = 0;
  __syncthreads();
  if (i < n) atomicAdd(&bins[i % 29 * 2], in[i]);
  __syncthreads();
  if (t < kCells && (!skipsZeros || bins[t] != 0)) atomicAdd(&out[t], bins[t]);
}

template <typename Launch>
void show(const char *name, float *out, Launch launch) {
  std::vector<float> sums(kCells, -0.0f);
  cudaMemcpy(out, sums.data(), kCells * sizeof(float), cudaMemcpyHostToDevice);
  launch();
  cudaMemcpy(sums.data(), out, kCells * sizeof(float), cudaMemcpyDeviceToHost);
  unsigned long long digest = 0;
  for (float sum : sums) {
    unsigned bits;
    std::memcpy(&bits, &sum, sizeof bits);
    digest = (digest ^ bits ^ bits >> 16) * 0x100000001b3;
  }
  std::printf("%s %016llx %d\n", name, digest, (int)cudaGetLastError());
}

int main(int argc, char **) {
  const int n = 1 << 22, blocks = n / 256;
  float *in, *out;
  cudaMalloc(&in, n * sizeof(float));
  cudaMalloc(&out, kCells * sizeof(float));
  for (float term : {1.0f, 0.0f, -0.0f, 0x1p-128f}) {
    const std::vector<float> terms(n, term);
    cudaMemcpy(in, terms.data(), n * sizeof(float), cudaMemcpyHostToDevice);
    show("direct", out, [&] { direct<<<blocks, 256>>>(in, out, n); });
    show("binned", out, [&] { binned<<<blocks, 256>>>(in, out, n); });
    show("tree", out, [&] { tree<<<blocks, 256>>>(in, out, n); });
    show("total", out, [&] { blockTotal<<<blocks / 16, 256>>>(in, out, n); });
    show("all bins", out, [&] { blockBins<false><<<blocks, 256>>>(in, out, n); });
    show("some bins", out, [&] { blockBins<true><<<blocks, 256>>>(in, out, n); });
    // With an argument, it stops before the zeros.
    if (argc > 1) break;
  }
}
