// What the tracer must know about a branch or a loop in order to skip parts of it.
#pragma once

#include "analysis/ir/stmt.h"

#include <unordered_map>

namespace warpsmith::model {

/// A variable to which each iteration adds, or from which it subtracts, the same amount.
struct Induction {
  ir::Var variable;
  ir::Expr step;
  bool subtracts = false;
};

struct Region {
  /// Scalars and private arrays that outlive the region and change in it, apart from `inductions`.
  std::vector<ir::Var> changed;
  std::vector<Induction> inductions;
  /// The depth of the deepest nest of loops, this one included.
  int loopDepth = 0;
  /// It holds a Break that leaves it or, for a loop, that ends it.
  bool breaks = false;
};

using Regions = std::unordered_map<const ir::Stmt *, Region>;

/// One for each If, For and While.
Regions regionsOf(const ir::Block &body);

} // namespace warpsmith::model
