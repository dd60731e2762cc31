// Simplification of one integer or Bool node from its operands' values and ranges. Float arithmetic is left alone.
#pragma once

#include "analysis/facts/facts.h"

namespace warpsmith::rewrite {

/// An equal but simpler expression, or null. The operands are simplified already.
ir::Expr simplifyNode(const ir::Expr &node, const facts::Facts &known);

/// Its outcome as a constant, or null. Unlike simplifyNode, it asks the assumer even if no axis is compared.
ir::Expr decideComparison(const ir::Expr &node, const facts::Facts &known);

/// What a node divides a natural number by, as a division, a remainder, a shift or a mask; null if it is none of them.
ir::Expr divisorOf(const ir::Expr &node);
inline bool isQuotient(const ir::Expr &node) { return node->op == ir::Op::Div || node->op == ir::Op::Shr; }

/// For an integer ordering, a polynomial that is non-negative exactly when it holds.
std::optional<facts::Polynomial> slackOf(const ir::Expr &comparison, const facts::Facts &known);

} // namespace warpsmith::rewrite
