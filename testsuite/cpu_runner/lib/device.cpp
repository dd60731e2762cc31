// Device queries.
#include "testsuite/cpu_runner/lib/device.h"

#include "testsuite/cpu_runner/lib/common.h"
#include "testsuite/cpu_runner/lib/timeline.h"

#include <algorithm>

namespace cpu_runner {
namespace {

size_t sharedLimit = kDefaultSharedBytes;

template <typename T, typename Value>
cudaError_t give(T *result, Value value) {
  noteStart();
  *result = T(value);
  return cudaSuccess;
}

} // namespace

size_t dynamicSharedLimit() { return sharedLimit; }

} // namespace cpu_runner

using namespace cpu_runner;

cudaError_t cudaGetDeviceCount(int *count) { return give(count, 1); }
cudaError_t cudaGetDevice(int *device) { return give(device, 0); }
cudaError_t cudaSetDevice(int device) { return device == 0 ? cudaSuccess : report(cudaErrorInvalidDevice); }

cudaError_t cudaDeviceReset() { return cudaSuccess; }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int) {
  *properties = {.name = "CPU runner",
                 .totalGlobalMem = size_t(1) << 32,
                 .sharedMemPerBlock = kDefaultSharedBytes,
                 .warpSize = 32,
                 .maxThreadsPerBlock = kMaxThreads,
                 .maxThreadsDim = {kMaxBlock.x, kMaxBlock.y, kMaxBlock.z},
                 .maxGridSize = {kMaxGrid.x, kMaxGrid.y, kMaxGrid.z},
                 .major = 9,
                 .multiProcessorCount = kMultiprocessors,
                 .maxThreadsPerMultiProcessor = 2 * kMaxThreads};
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int) {
  switch (attribute) {
  case cudaDevAttrMultiProcessorCount: return give(value, kMultiprocessors);
  case cudaDevAttrMaxThreadsPerBlock: return give(value, kMaxThreads);
  case cudaDevAttrMaxSharedMemoryPerBlock: return give(value, kDefaultSharedBytes);
  case cudaDevAttrMaxSharedMemoryPerBlockOptin: return give(value, kMaxSharedBytes);
  case cudaDevAttrWarpSize: return give(value, 32);
  case cudaDevAttrComputeCapabilityMajor: return give(value, 9);
  case cudaDevAttrComputeCapabilityMinor: return give(value, 0);
  default: fail("device attribute " + std::to_string(attribute) + " is not modelled");
  }
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *) {
  *attributes = {.maxThreadsPerBlock = kMaxThreads,
                 .ptxVersion = 90,
                 .binaryVersion = 90,
                 .maxDynamicSharedSizeBytes = int(sharedLimit)};
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *, int, size_t) {
  return give(blocks, kResidentBlocks);
}

cudaError_t cudaFuncSetAttribute(const void *, cudaFuncAttribute attribute, int value) {
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  if (size_t(value) > kMaxSharedBytes) return report(cudaErrorInvalidValue);
  sharedLimit = std::max(sharedLimit, size_t(value));
  return cudaSuccess;
}
