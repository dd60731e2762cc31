// Values that ride along with keys: a step only moves them from cell to cell. A number can ride in their place.
#pragma once

#include "analysis/ir/stmt.h"

#include <array>

namespace warpsmith::rewrite {

/// Makes ints of `values`, and of the body's own variables that they pass through, if the body does nothing but to copy
/// them among those. Says whether it did.
bool replaceRidersByNumbers(ir::Block &body, std::array<ir::Var, 2> &values);

} // namespace warpsmith::rewrite
