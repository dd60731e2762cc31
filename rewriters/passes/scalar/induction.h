// Replaces a variable that a counted loop steps by a fixed amount (`n++`, `p += stride`) with a formula in the counter.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::rewrite {

/// Returns whether it changed anything.
bool removeInductions(ir::Block &body);

} // namespace warpsmith::rewrite
