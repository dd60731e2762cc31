#include "reference.h"

#include <nppi_filtering_functions.h>

NppStreamContext defaultStream() {
  cudaDeviceProp device;
  CHECK(cudaGetDeviceProperties(&device, 0));
  NppStreamContext context{};
  context.nMultiProcessorCount = device.multiProcessorCount;
  context.nMaxThreadsPerMultiProcessor = device.maxThreadsPerMultiProcessor;
  context.nMaxThreadsPerBlock = device.maxThreadsPerBlock;
  context.nSharedMemPerBlock = device.sharedMemPerBlock;
  context.nCudaDevAttrComputeCapabilityMajor = device.major;
  context.nCudaDevAttrComputeCapabilityMinor = device.minor;
  return context;
}

int main(int argc, char **argv) {
  const Options options{argc, argv};
  const int width = options.integer("width", 4896), height = options.integer("height", 4188);
  const unsigned char *pixels = upload(Random(options).image(width, height, 1));
  unsigned char *out = allocate<unsigned char>(size_t(width) * height);
  const NppStreamContext context = defaultStream();
  const NppiSize interior{width - 2, height - 2}, window{3, 3};
  Npp32u scratchBytes = 0;
  require([&] { return nppiFilterMedianGetBufferSize_8u_C1R_Ctx(interior, window, &scratchBytes, context); });
  Npp8u *scratch = allocate<Npp8u>(scratchBytes + 1);
  timeCalls(options, [&] {
    return nppiFilterMedian_8u_C1R_Ctx(pixels + width + 1, width, out + width + 1, width, interior, window, {1, 1},
                                       scratch, context);
  });
  save(options, out, size_t(width) * height);
}
