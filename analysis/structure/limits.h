// The largest kernels that are rewritten. Several passes take time that grows faster than a kernel does.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::structure {

/// Says which limit the kernel is past, if any.
std::optional<Reason> findExcess(const ir::Kernel &kernel);

} // namespace warpsmith::structure
