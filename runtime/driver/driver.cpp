#include "runtime/driver/driver.h"

#include "support/error.h"
#include "support/text.h"

#include "runtime/toolkit/libraries.h"
#include <array>
#include <cstdlib>
#include <dlfcn.h>

namespace warpsmith::runtime {
namespace {

void *loadCupti() {
  // The program may have its own, as PyTorch does, and a process takes only one.
  for (const char *name : cuptiNames)
    if (void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD)) return library;
  const char *path = std::getenv(cuptiVariable);
  void *library = dlopen(path != nullptr ? path : "libcupti.so", RTLD_LAZY);
  if (library == nullptr) throw Error(concat("cannot load CUPTI: ", dlerror()));
  return library;
}

} // namespace

void *cuptiFunction(const char *name) {
  static void *const library = loadCupti();
  void *function = dlsym(library, name);
  if (function == nullptr) throw Error(concat("this CUPTI is too old: it has no ", name));
  return function;
}

std::string describe(CUresult result) {
  const char *text = nullptr;
  return cuGetErrorString(result, &text) == CUDA_SUCCESS ? text : concat("CUDA error ", result);
}

void check(CUresult result, std::string_view action) {
  if (result != CUDA_SUCCESS) throw Error(concat("cannot ", action, ": ", describe(result)));
}

void check(CUptiResult result, std::string_view action) {
  if (result == CUPTI_SUCCESS) return;
  if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)
    throw Error("the driver keeps GPU counters to administrators (see https://developer.nvidia.com/ERR_NVGPUCTRPERM)");
  const char *text = "unknown CUPTI error";
  CUPTI(cuptiGetResultString)(result, &text);
  throw Error(concat("cannot ", action, ": ", text));
}

unsigned deviceAttribute(CUdevice device, CUdevice_attribute attribute) {
  int value = 0;
  check(cuDeviceGetAttribute(&value, attribute, device), "query the GPU");
  return static_cast<unsigned>(value);
}

std::string deviceName(CUdevice device) {
  std::array<char, 256> name{};
  check(cuDeviceGetName(name.data(), name.size() - 1, device), "query the GPU");
  return name.data();
}

std::string deviceArch(CUdevice device) {
  return concat("sm_", deviceAttribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                deviceAttribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
}

std::string functionName(CUfunction function) {
  const char *name = nullptr;
  check(cuFuncGetName(&name, function), "name a kernel");
  return name;
}

unsigned functionAttribute(CUfunction function, CUfunction_attribute attribute) {
  int value = 0;
  check(cuFuncGetAttribute(&value, attribute, function), "query a kernel");
  return static_cast<unsigned>(value);
}

CUDA_MEMCPY3D copyOfWhole(const CUDA_ARRAY3D_DESCRIPTOR &array) {
  size_t bytes = 0;
  switch (array.Format) {
  case CU_AD_FORMAT_UNSIGNED_INT8:
  case CU_AD_FORMAT_SIGNED_INT8: bytes = 1; break;
  case CU_AD_FORMAT_UNSIGNED_INT16:
  case CU_AD_FORMAT_SIGNED_INT16:
  case CU_AD_FORMAT_HALF: bytes = 2; break;
  case CU_AD_FORMAT_UNSIGNED_INT32:
  case CU_AD_FORMAT_SIGNED_INT32:
  case CU_AD_FORMAT_FLOAT: bytes = 4; break;
  default: throw Error("one of its textures has a packed or planar format");
  }
  CUDA_MEMCPY3D copy{.srcMemoryType = CU_MEMORYTYPE_DEVICE, .dstMemoryType = CU_MEMORYTYPE_DEVICE};
  copy.srcPitch = copy.dstPitch = copy.WidthInBytes = array.Width * array.NumChannels * bytes;
  copy.srcHeight = copy.dstHeight = copy.Height = std::max<size_t>(array.Height, 1);
  copy.Depth = std::max<size_t>(array.Depth, 1);
  return copy;
}

std::vector<Parameter> parametersOf(CUfunction function) {
  std::vector<Parameter> parameters;
  for (Parameter next; cuFuncGetParamInfo(function, parameters.size(), &next.offset, &next.size) == CUDA_SUCCESS;)
    parameters.push_back(next);
  return parameters;
}

} // namespace warpsmith::runtime
