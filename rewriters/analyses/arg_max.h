// A loop that finds where the largest of some integers is.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::rewrite {

struct ArgMax {
  ir::Var place;
  /// Holds the largest so far. Null if the loop reads it again at `place`.
  ir::Var largest;
  /// In terms of the loop's counter.
  ir::Expr element;
  /// What an element has to beat, in terms of `place` or `largest`.
  ir::Expr rival;
  /// Among equals.
  bool firstWins;
};

/// Nothing unless that is all that the loop does.
std::optional<ArgMax> asArgMax(const ir::For &loop);

} // namespace warpsmith::rewrite
