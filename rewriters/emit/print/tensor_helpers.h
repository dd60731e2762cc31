// The output's helpers for tensor cores.
#pragma once

#include "rewriters/emit/print/helpers.h"

namespace warpsmith::rewrite {

/// Called with a kernel: whether the code that this device would run has the instructions.
inline constexpr const char *kHasTensorCores = "has_tensor_cores";

const std::vector<Helper> &tensorHelpers();

} // namespace warpsmith::rewrite
