// A plausible launch for a kernel that has not been seen to run.
#pragma once

#include "analysis/ir/evaluate.h"
#include "analysis/ir/stmt.h"

namespace warpsmith::model {

/// A launch of millions of threads whose grid covers the kernel's extents and whose middle passes its guards.
/// `block` and `arguments` (by position) hold what is known; every parameter that is made up is in Sample::guessed.
ir::Sample guessSample(const ir::Kernel &kernel, const std::array<std::optional<uint32_t>, 3> &block = {},
                       const std::map<int, ir::Scalar> &arguments = {});

} // namespace warpsmith::model
