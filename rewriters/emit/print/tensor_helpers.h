// The output's helpers for matrix products: tensor cores, and the copies that feed them.
#pragma once

#include "rewriters/emit/print/helpers.h"

namespace warpsmith::rewrite {

/// Called with a kernel: whether the code that this device would run has the instructions.
inline constexpr const char *kHasTensorCores = "has_tensor_cores";
inline constexpr const char *kCopyAsync = "copy_async";

const std::vector<Helper> &tensorHelpers();

} // namespace warpsmith::rewrite
