// Removes what cannot affect memory that outlives the thread.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::rewrite {

/// Returns whether it removed anything.
bool removeDeadCode(ir::Block &body);

} // namespace warpsmith::rewrite
