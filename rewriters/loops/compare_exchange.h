// Finds code that only puts two integers in order, and says it with one comparison and no branch.
#pragma once

#include "analysis/ir/stmt.h"

#include <array>

namespace warpsmith::rewrite {

/// `values` are the Locals that the body may change. It is left as it is unless it orders them, in a direction that
/// one test of other things decides.
void simplifyCompareExchange(ir::Block &body, const std::array<ir::Var, 2> &values);

} // namespace warpsmith::rewrite
