// Products whose factors and first sums hold signed zeros, denormals, infinities and NaNs. It prints digests of the bits.
#include <cmath>
#include <cstdio>
#include <cstring>
#include <random>
#include <vector>

__global__ void multiply(const double *a, const double *b, double *c, int n, int terms) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= n || y >= n) return;
  double sum = c[y * n + x];
  for (int k = 0; k < terms; ++k) sum = fma(a[y * terms + k], b[k * n + x], sum);
  c[y * n + x] = sum;
}

__global__ void convolve(const float *signal, const float *filters, float *out, int n, int channels) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= n || y >= n) return;
  float sum = out[y * n + x];
  for (int c = 0; c < channels; ++c)
    for (int tap = -1; tap <= 1; ++tap)
      if (x + tap >= 0 && x + tap < n) sum = fmaf(signal[c * n + x + tap], filters[(y * channels + c) * 3 + tap + 1], sum);
  out[y * n + x] = sum;
}

enum Kind { kPlain, kNegativeZeros, kUnderflows, kInfinities, kNaNs, kKinds };
constexpr int kSide = 80;
std::mt19937_64 dice;

template <typename T>
T draw(Kind kind, int operand) {
  const T plain = T(int(dice() % 2000001) - 1000000) / 999983, sign = dice() % 2 ? 1 : -1;
  const bool isRare = dice() % 60 == 0;
  if (kind == kNegativeZeros) return operand == 1 ? std::fabs(plain) * (dice() % 4 != 0) : isRare ? T(0) : -T(0);
  if (kind == kUnderflows) return std::ldexp(plain, (sizeof(T) == 4 ? -75 : -538) * (operand == 2 ? 2 : 1));
  if (kind == kInfinities && isRare) return sign * INFINITY;
  // Which of two NaNs of doubles is passed on is the compiler's choice, so they are all alike.
  T nan;
  std::memset(&nan, 0xff, sizeof nan);
  return kind == kNaNs && isRare ? -nan : plain;
}

template <typename T, typename Launch>
void show(Kind kind, Launch launch) {
  std::vector<T> host(kSide * kSide);
  T *device[3];
  for (int operand = 0; operand < 3; ++operand) {
    for (T &value : host) value = draw<T>(kind, operand);
    cudaMalloc(&device[operand], host.size() * sizeof(T));
    cudaMemcpy(device[operand], host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice);
  }
  launch(device[0], device[1], device[2]);
  cudaMemcpy(host.data(), device[2], host.size() * sizeof(T), cudaMemcpyDeviceToHost);
  unsigned long long digest = 0;
  for (T value : host) {
    unsigned long long bits = 0;
#ifdef ALL_NANS_ALIKE
    if (value != value) value = NAN;
#endif
    std::memcpy(&bits, &value, sizeof value);
    digest = (digest ^ bits ^ bits >> 32) * 0x100000001b3;
  }
  std::printf("%d %zu %016llx %d\n", kind, sizeof(T), digest, (int)cudaGetLastError());
}

int main() {
  const dim3 grid(kSide / 16, kSide / 16), block(16, 16);
  for (int kind = 0; kind < kKinds; ++kind) {
    show<double>(Kind(kind), [&](double *a, double *b, double *c) { multiply<<<grid, block>>>(a, b, c, kSide, 22); });
    show<float>(Kind(kind), [&](float *a, float *b, float *c) { convolve<<<grid, block>>>(a, b, c, kSide, 7); });
  }
}
