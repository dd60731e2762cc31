// What the runner's parts share: the garbage byte and the two ways to fail.
#pragma once

#include <string>

#include <cuda_runtime_api.h>

namespace cpu_runner {

/// What uninitialised memory holds: large as an integer and as a float, so that it shows in any result.
constexpr unsigned char kGarbage = 0x7b;

/// Ends the program over something that is undefined on a GPU, or that the runner cannot do.
[[noreturn]] void fail(const std::string &message);

/// Records `error` for cudaGetLastError, and returns it.
cudaError_t report(cudaError_t error);

} // namespace cpu_runner
