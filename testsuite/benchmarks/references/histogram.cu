#include "reference.h"

#include <cub/device/device_histogram.cuh>

int main(int argc, char **argv) {
  const Options options{argc, argv};
  const int width = options.integer("width", 6587), height = options.integer("height", 8336);
  const unsigned char *pixels = upload(Random(options).image(width, height, 1));
  unsigned *bins = allocate<unsigned>(256);
  timeCallsWithScratch(options, [&](void *scratch, size_t &scratchBytes) {
    return cub::DeviceHistogram::HistogramEven(scratch, scratchBytes, pixels, bins, 257, 0, 256, width * height);
  });
  save(options, bins, 256 * sizeof(unsigned));
}
