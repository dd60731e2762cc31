// The limits of the device that the runner stands in for: those of sm_90.
#pragma once

#include <cstddef>

#include <cuda_runtime_api.h>

namespace cpu_runner {

/// Few, so that grids sized by them stay small and their threads have to loop.
constexpr unsigned kMultiprocessors = 2, kResidentBlocks = 2;
constexpr unsigned kMaxThreads = 1024;
constexpr dim3 kMaxBlock(1024, 1024, 64);
constexpr dim3 kMaxGrid(0x7fffffff, 65535, 65535);
constexpr size_t kDefaultSharedBytes = 48 << 10;
constexpr size_t kMaxSharedBytes = 227 << 10;

/// The dynamic shared memory that a launch may ask for. Raising it for one kernel raises it for all.
size_t dynamicSharedLimit();

} // namespace cpu_runner
