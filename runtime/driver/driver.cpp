#include "runtime/driver/driver.h"

#include "support/error.h"
#include "support/text.h"

#include <array>

namespace warpsmith::runtime {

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
  cuptiGetResultString(result, &text);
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

std::vector<Parameter> parametersOf(CUfunction function) {
  std::vector<Parameter> parameters;
  for (Parameter next; cuFuncGetParamInfo(function, parameters.size(), &next.offset, &next.size) == CUDA_SUCCESS;)
    parameters.push_back(next);
  return parameters;
}

} // namespace warpsmith::runtime
