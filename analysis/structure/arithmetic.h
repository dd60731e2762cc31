// Builders of expressions that fold constants as a C++ front end does, and otherwise keep what was written.
#pragma once

#include "analysis/ir/expr.h"

namespace warpsmith::structure {

/// The type in which C++ does arithmetic on `type`.
ir::Type promoted(ir::Type type);

/// A C++ conversion. One to Bool becomes a comparison with zero.
ir::Expr convert(ir::Type type, const ir::Expr &value);
/// The same bits as another type of the same size, or null if there is no such expression.
ir::Expr reinterpret(ir::Type type, const ir::Expr &value);
/// Whether it only gives its operand's bits another type.
bool isBitCast(const ir::Expr &node);

ir::Expr operate(ir::Op op, const ir::Expr &operand);
ir::Expr operate(ir::Op op, const ir::Expr &left, const ir::Expr &right);
ir::Expr choose(const ir::Expr &condition, const ir::Expr &ifTrue, const ir::Expr &ifFalse);

/// Integer arithmetic that the user did not write, and which is therefore kept as short as it can be.
ir::Expr plus(const ir::Expr &left, const ir::Expr &right);
ir::Expr minus(const ir::Expr &left, const ir::Expr &right);
ir::Expr times(const ir::Expr &left, const ir::Expr &right);

/// Whether a name for `expr` would be no shorter than `expr` itself.
bool isAtom(const ir::Expr &expr);

} // namespace warpsmith::structure
