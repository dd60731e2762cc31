// Removes what cannot affect memory that outlives the thread.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::rewrite {

/// Returns whether it removed anything. `results` are variables that code after the block needs.
bool removeDeadCode(ir::Block &body, const ir::VarSet &results = {});

} // namespace warpsmith::rewrite
