#include "reference.h"

#include <cub/device/device_reduce.cuh>

// The maximum has a call of its own: with a wider accumulator, CUDA 13.0's CUB loads the bytes misaligned.
struct Moments {
  unsigned long long sum, squares;
};

struct Statistics {
  unsigned long long largest;
  Moments moments;
};

struct OfPixel {
  __device__ Moments operator()(unsigned long long value) const { return {value, value * value}; }
};

struct Combine {
  __device__ Moments operator()(const Moments &a, const Moments &b) const {
    return {a.sum + b.sum, a.squares + b.squares};
  }
};

int main(int argc, char **argv) {
  const Options options{argc, argv};
  const int width = options.integer("width", 6587), height = options.integer("height", 8336);
  const unsigned char *pixels = upload(Random(options).image(width, height, 1));
  Statistics *result = allocate<Statistics>(1);
  timeCallsWithScratch(options, [&](void *scratch, size_t &scratchBytes) {
    const int count = width * height;
    size_t maximumBytes = scratchBytes;
    cudaError_t status = cub::DeviceReduce::Max(scratch, maximumBytes, pixels, &result->largest, count);
    if (status == cudaSuccess)
      status = cub::DeviceReduce::TransformReduce(scratch, scratchBytes, pixels, &result->moments, count, Combine(),
                                                  OfPixel(), Moments{});
    scratchBytes = std::max(scratchBytes, maximumBytes);
    return status;
  });
  save(options, result, sizeof(Statistics));
}
