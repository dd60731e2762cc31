// The IR keeps a pointer in memory as a number. nvcc takes a number that is loaded from shared or global memory for
// a global address, unless it has seen a pointer stored there.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::structure {

/// Where the kernel may put an address that is not global into such memory, if it also follows addresses.
std::optional<Location> findStoredLocalAddress(const ir::Kernel &kernel);

} // namespace warpsmith::structure
