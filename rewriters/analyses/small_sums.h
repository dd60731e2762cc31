// Integer sums whose range follows from their terms and the lengths of their loops.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// A 32-bit variable that starts as a constant, and that one statement adds to. It is never negative.
struct SmallSum {
  ir::Declare *declaration;
  ir::Block *block;
  /// The place in `block` of the statement that adds.
  size_t update;
  ir::Expr term;
  int64_t mostTerms;
  int64_t largest;
};

/// Those that `scope` itself declares and that stay below 2^16, in order.
std::vector<SmallSum> smallSumsOf(ir::Block &scope, const Facts &known);

} // namespace warpsmith::rewrite
