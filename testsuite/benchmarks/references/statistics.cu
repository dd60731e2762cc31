#include "reference.h"

#include <cub/device/device_reduce.cuh>

struct Moments {
  unsigned long long largest, sum, squares;
};

struct OfPixel {
  __device__ Moments operator()(unsigned long long value) const { return {value, value, value * value}; }
};

struct Combine {
  __device__ Moments operator()(const Moments &a, const Moments &b) const {
    return {max(a.largest, b.largest), a.sum + b.sum, a.squares + b.squares};
  }
};

int main(int argc, char **argv) {
  const Options options{argc, argv};
  const int width = options.integer("width", 6587), height = options.integer("height", 8336);
  const unsigned char *pixels = upload(Random(options).image(width, height, 1));
  Moments *result = allocate<Moments>(1);
  timeCallsWithScratch(options, [&](void *scratch, size_t &scratchBytes) {
    return cub::DeviceReduce::TransformReduce(scratch, scratchBytes, pixels, result, width * height, Combine(),
                                              OfPixel(), Moments{});
  });
  save(options, result, sizeof(Moments));
}
