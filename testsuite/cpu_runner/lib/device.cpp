// Device queries, streams and events. All work is done by the time its call returns, so there is nothing to wait for.
#include "testsuite/cpu_runner/lib/device.h"

#include "testsuite/cpu_runner/lib/common.h"

#include <algorithm>
#include <chrono>

struct CUstream_st {};
struct CUevent_st {
  std::chrono::steady_clock::time_point time;
};

namespace cpu_runner {
namespace {

/// Few, so that grids sized by it stay small and their threads have to loop.
constexpr int kMultiprocessors = 2;
size_t sharedLimit = kDefaultSharedBytes;

template <typename T, typename Value>
cudaError_t give(T *result, Value value) {
  *result = T(value);
  return cudaSuccess;
}

template <typename T>
cudaError_t destroy(T *handle) {
  delete handle;
  return cudaSuccess;
}

} // namespace

size_t dynamicSharedLimit() { return sharedLimit; }

} // namespace cpu_runner

using namespace cpu_runner;

cudaError_t cudaGetDeviceCount(int *count) { return give(count, 1); }
cudaError_t cudaGetDevice(int *device) { return give(device, 0); }
cudaError_t cudaSetDevice(int device) { return device == 0 ? cudaSuccess : report(cudaErrorInvalidDevice); }
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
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

cudaError_t cudaFuncSetAttribute(const void *, cudaFuncAttribute attribute, int value) {
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  if (size_t(value) > kMaxSharedBytes) return report(cudaErrorInvalidValue);
  sharedLimit = std::max(sharedLimit, size_t(value));
  return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t *stream) { return give(stream, new CUstream_st); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned) { return cudaStreamCreate(stream); }
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return destroy(stream); }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamQuery(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) { return cudaSuccess; }
cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus *status) {
  return give(status, cudaStreamCaptureStatusNone);
}

cudaError_t cudaEventCreate(cudaEvent_t *event) { return give(event, new CUevent_st); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) { return cudaEventCreate(event); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(event); }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) {
  return give(&event->time, std::chrono::steady_clock::now());
}
cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaSuccess; }
cudaError_t cudaEventQuery(cudaEvent_t) { return cudaSuccess; }
cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t begin, cudaEvent_t end) {
  return give(ms, std::chrono::duration<float, std::milli>(end->time - begin->time).count());
}
