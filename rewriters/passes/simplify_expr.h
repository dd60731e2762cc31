// Simplification of one integer or Bool node from its operands' values and ranges. Float arithmetic is left alone.
#pragma once

#include "analysis/facts/facts.h"

namespace warpsmith::rewrite {

/// An equal but simpler expression, or null. The operands are simplified already.
ir::Expr simplifyNode(const ir::Expr &node, const facts::Facts &known);

/// For an integer ordering, a polynomial that is non-negative exactly when it holds.
std::optional<facts::Polynomial> slackOf(const ir::Expr &comparison, const facts::Facts &known);

} // namespace warpsmith::rewrite
