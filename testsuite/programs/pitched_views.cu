// Pitched images behind view objects and raw byte pitches, with kernels in a header and a region of interest.
#include "buffers.h"
#include "pitched_views.cuh"

using imaging::View;

__global__ void halveSize(const float *src, size_t srcPitch, float *dst, size_t dstPitch, int cols, int rows) {
  unsigned int x = threadIdx.x + blockIdx.x * blockDim.x;
  unsigned int y = threadIdx.y + blockIdx.y * blockDim.y;
  if (x >= cols || y >= rows) return;
  const float *top = (const float *)((const char *)src + 2 * y * srcPitch);
  const float *bottom = (const float *)((const char *)top + srcPitch);
  float *out = (float *)((char *)dst + y * dstPitch);
  out += x;
  *out = 0.25f * (top[2 * x] + top[2 * x + 1] + bottom[2 * x] + bottom[2 * x + 1]);
}

static inline int divUp(int total, int grain) { return (total + grain - 1) / grain; }

static View<float> makeImage(Results &results, int cols, int rows) {
  View<float> view{nullptr, 0, cols, rows};
  CHECK(cudaMallocPitch(&view.data, &view.step, cols * sizeof(float), rows));
  CHECK(cudaMemset(view.data, 0, view.step * rows));
  results.keep(view.data, view.step / sizeof(float) * rows);
  return view;
}

int main(int argc, char **argv) {
  Options options{argc, argv};
  Random random(options);
  Results results;
  int cols = options.integer("width", 4096), rows = options.integer("height", 3072), left = options.integer("left", 0);
  View<float> src = makeImage(results, cols, rows), dx = makeImage(results, cols, rows);
  View<float> dy = makeImage(results, cols, rows), small = makeImage(results, cols / 2, rows / 2);
  std::vector<float> pixels = random.floats((size_t)cols * rows, 0, 1);
  size_t rowBytes = cols * sizeof(float);
  CHECK(cudaMemcpy2D(src.data, src.step, pixels.data(), rowBytes, rowBytes, rows, cudaMemcpyHostToDevice));
  View<float> region{src.data + left, src.step, cols - left, rows};
  const dim3 block(32, 8), grid(divUp(cols, block.x), divUp(rows, block.y));

  Stopwatch watch;
  for (int rep = 0; rep < options.integer("reps", 9); ++rep) {
    watch.start();
    imaging::scharr<<<grid, block>>>(region, dx, dy);
    imaging::addWeighted<<<grid, block>>>(dx, 0.5f, dy, 0.25f);
    halveSize<<<grid, block>>>(dy.data, dy.step, small.data, small.step, small.cols, small.rows);
    watch.stop();
  }
  watch.print();
  results.save(options);
}
