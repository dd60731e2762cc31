// Checked calls of the CUDA driver and CUPTI.
#pragma once

#include <cuda.h>
#include <cupti_result.h>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith::runtime {

/// Throws Error, as "cannot `action`: cause", unless the call succeeded.
void check(CUresult result, std::string_view action);
void check(CUptiResult result, std::string_view action);

/// Throws Error if CUPTI cannot be loaded, or is too old to have the function.
void *cuptiFunction(const char *name);
#define CUPTI(name) reinterpret_cast<decltype(&(name))>(::warpsmith::runtime::cuptiFunction(#name))

/// As in "an illegal memory access was encountered".
std::string describe(CUresult result);

unsigned deviceAttribute(CUdevice device, CUdevice_attribute attribute);
std::string deviceName(CUdevice device);
/// As in "sm_90".
std::string deviceArch(CUdevice device);

/// The symbol of a kernel.
std::string functionName(CUfunction function);
unsigned functionAttribute(CUfunction function, CUfunction_attribute attribute);

/// A copy of as much packed device memory as the array has, for the array to be put on either side of. Throws Error for
/// a packed or planar format.
CUDA_MEMCPY3D copyOfWhole(const CUDA_ARRAY3D_DESCRIPTOR &array);

struct Parameter {
  size_t offset = 0;
  size_t size = 0;
};

std::vector<Parameter> parametersOf(CUfunction function);

} // namespace warpsmith::runtime
