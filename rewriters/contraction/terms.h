// Sums and products of floats, doubles and halves, in all the forms in which a compiler finds one.
#pragma once

#include "analysis/ir/expr.h"

namespace warpsmith::rewrite {

struct Sum {
  std::array<ir::Expr, 2> terms;
  bool subtracts = false;
  bool scales = false;
};

/// A compiler turns a doubling into a sum, so that is one too. So is a scaling, which fuses with a product alike.
std::optional<Sum> asSum(const ir::Expr &node);

/// The factors of a multiplication that is not rounded yet, a division by a power of two or a value added to itself.
std::optional<std::array<ir::Expr, 2>> asProduct(const ir::Expr &node);

/// Whether it is a call or a division whose machine code may end in a multiplication.
bool mayEndInProduct(const ir::Expr &node);

/// The operand of a negation or of a conversion between float and double; otherwise null.
ir::Expr passedThrough(const ir::Expr &node);
bool isNegation(const ir::Expr &node);

/// `like` is the sum, which gives the format of halves.
ir::Expr negatedAs(const ir::Expr &like, const ir::Expr &value);
ir::Expr fusedAs(const ir::Expr &like, const ir::Expr &a, const ir::Expr &b, const ir::Expr &c);

/// Keeps a product that may yet meet an add from being fused with it.
ir::Expr rounded(const ir::Expr &value);

} // namespace warpsmith::rewrite
