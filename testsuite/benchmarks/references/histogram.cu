#include "reference.h"

#include <cub/device/device_histogram.cuh>

int main(int argc, char **argv) {
  const Options options{argc, argv};
  const int width = options.integer("width", 6587), height = options.integer("height", 8336);
  const unsigned char *pixels = upload(Random(options).image(width, height, 1));
  unsigned *bins = allocate<unsigned>(256);
  char *scratch = nullptr;
  size_t scratchBytes = 0;
  const auto call = [&] {
    return cub::DeviceHistogram::HistogramEven(scratch, scratchBytes, pixels, bins, 257, 0, 256, width * height);
  };
  // With no scratch memory, the call only says how much it needs.
  require(call);
  scratch = allocate<char>(scratchBytes);
  timeCalls(options, call);
  save(options, bins, 256 * sizeof(unsigned));
}
