// Kernels that CuPy compiles and launches. Python cannot run a launcher, so the plan holds what one would do.
#pragma once

#include "tool/session/job.h"

namespace warpsmith::tool {

/// Leaves alone the kernels that cannot run from a module of their own, or that nvcc does not compile as CuPy does.
void screenRawKernels(const Session &session, std::vector<Job> &jobs);

/// PlannedSource::raw.
std::string describeRawKernels(const Session &session, const std::vector<Job> &jobs);

} // namespace warpsmith::tool
