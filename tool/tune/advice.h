// What the user could change in a kernel that no rewrite made faster.
#pragma once

#include "tool/report/report.h"

namespace warpsmith::tool {

/// `blocks` are those of its launch.
std::string adviceFor(const KernelReport &kernel, uint64_t blocks, const model::Device &device);

} // namespace warpsmith::tool
