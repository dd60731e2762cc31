// The variables that a loop carries from trip to trip, and which of them may take their terms in any order.
#pragma once

#include "rewriters/passes/block_code.h"

namespace warpsmith::rewrite {

struct Reduction {
  Combiner combine;
  /// What further partial results start from; null if they may start from the variable's own value.
  ir::Expr neutral;
};

/// If the loop's body uses the variable only to fold terms into it, in an order that cannot matter. That is so for
/// integers and for float minima and maxima, and under `reorder` for float sums.
std::optional<Reduction> asReduction(const ir::Block &body, const ir::Var &variable, Numerics numerics);

/// Makes a signed sum into `variable` wrap around, since a part of it may overflow where the whole does not.
void letSumWrap(ir::Block &body, const ir::Var &variable);

} // namespace warpsmith::rewrite
