// What a run leaves for tests: the kernels' names in $CPU_RUNNER_LOG and a capture in $CPU_RUNNER_CAPTURE.
#pragma once

#include "testsuite/cpu_runner/include/cpu_launch.h"

namespace cpu_runner {

struct Configuration {
  dim3 grid;
  dim3 block;
  size_t sharedBytes = 0;
  cudaStream_t stream;
};

void record(const Kernel &kernel, const Configuration &configuration);

} // namespace cpu_runner
