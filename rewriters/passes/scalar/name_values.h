// Turns variables that are updated in place into a chain of variables that are set once, which is what index analysis
// sees through. `if (x < 0) x = 0;` becomes `int x_2 = x < 0 ? 0 : x;`.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::rewrite {

/// Returns whether it changed anything. `results` are variables that code after the block needs.
bool nameValues(ir::Block &body, const ir::VarSet &results = {});

} // namespace warpsmith::rewrite
