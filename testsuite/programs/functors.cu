// A small library of templates and functors, launched from wrappers on a stream of its own.
#include "buffers.h"

#define CUDA_KERNEL_LOOP(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)

struct Axpy {
  float a;
  __device__ float operator()(float x, float y) const { return a * x + y; }
};

template <typename T>
struct Larger {
  __device__ T operator()(const T &x, const T &y) const { return x > y ? x : y; }
};

enum class Activation { Relu, Sigmoid };

namespace detail {

template <class T, class F>
__global__ void zip(int n, const T *x, const T *y, T *out, F f) {
  CUDA_KERNEL_LOOP(index, n) { out[index] = f(x[index], y[index]); }
}

__device__ __forceinline__ unsigned globalId() { return blockDim.x * blockIdx.x + threadIdx.x; }

}  // namespace detail

template <Activation kind, typename Dtype>
static __global__ void activate(Dtype *data, unsigned n, Dtype slope = 0) {
  auto i = detail::globalId();
  if (n <= i) return;
  if constexpr (kind == Activation::Relu)
    data[i] = data[i] > 0 ? data[i] : data[i] * slope;
  else
    data[i] = 1. / (1. + exp(-data[i]));
}

namespace {
__global__ void __launch_bounds__(256) difference(const float *x, float *out, int n, bool absolute) {
  int i = detail::globalId();
  auto at = [&](int k) { return x[min(k, n - 1)]; };
  if (i < n) out[i] = absolute ? fabs(at(i + 1) - at(i)) : at(i + 1) - at(i);
}
}  // namespace

template <class F>
void transform(int n, const float *x, const float *y, float *out, F f, cudaStream_t stream) {
  detail::zip<<<std::min((n + 255) / 256, 4096), 256, 0, stream>>>(n, x, y, out, f);
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int n = options.integer("n", 1 << 24), blocks = (n + 255) / 256;
  float *x = upload(random.floats(n, -2, 2)), *y = results.keep(upload(random.floats(n, -2, 2)), n);
  float *larger = results.zeros<float>(n), *steps = results.zeros<float>(n);
  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    transform(n, x, y, y, Axpy{0.3f}, stream);
    transform(n, x, y, larger, Larger<float>(), stream);
    activate<Activation::Relu><<<blocks, 256, 0, stream>>>(y, n, 0.1f);
    activate<Activation::Sigmoid><<<blocks, 256, 0, stream>>>(larger, n);
    difference<<<blocks, 256, 0, stream>>>(x, steps, n, options.integer("absolute", 1));
    CHECK(cudaStreamSynchronize(stream));
    watch.stop();
  }
  watch.print();
  results.save(options);
}
