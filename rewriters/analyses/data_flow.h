// Which of a body's values may be approximated, and what they are made of.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

using LocatedMap = std::function<ir::Expr(const ir::Expr &, const Location &)>;

/// Applies `rewrite` to each whole expression whose value reaches no address and no loop's bound. An error in one of
/// those could not be kept within a tolerance. Indices inside the expressions are the caller's to leave alone.
void rewriteData(ir::Block &body, const LocatedMap &rewrite);

/// The node with `rewrite` applied to its operands, unless it is a Load.
ir::Expr withDataOperands(const ir::Expr &node, const ir::ExprMap &rewrite);

/// The definitions of a body's variables, floats included.
class Formulas {
public:
  explicit Formulas(const ir::Block &body);

  /// What the variable was declared as, if it keeps that value and the expression does too; otherwise `expr` itself.
  ir::Expr behind(const ir::Expr &expr) const;
  /// The expression with all such variables spelled out. It stops short where that would be very large.
  ir::Expr spelledOut(const ir::Expr &expr) const { return ir::substitute(expr, spelled_); }

private:
  ir::VarMap<ir::Expr> direct_, spelled_;
};

/// What the form of an expression says of its sign.
class Signs {
public:
  explicit Signs(const ir::Block &body);

  /// 1 if it is never negative, -1 if it is never positive, and 0 if that is not known.
  int of(const ir::Expr &expr) const;

private:
  ir::VarMap<ir::Expr> declaredAs_;
};

bool isMultiply(const ir::Expr &node);
/// The value of an expression that is made of constants.
std::optional<double> constantOf(const ir::Expr &expr);

/// The variables that a block changes or declares.
ir::VarSet setIn(const ir::Block &block);

/// What an expression depends on besides constants and arguments: variables, loads and built-ins.
std::set<ir::Expr, ir::ByStructure> inputsOf(const ir::Expr &expr);

/// Whether it takes many instructions: a float division, or a maths function that is no intrinsic or rounding.
bool isCostly(const ir::Expr &node);
/// Whether it is undefined for some operands, as integer division or a texture read is, and so must stay behind its
/// guards.
bool isPartial(const ir::Expr &node);

inline ir::Expr floatConstant(double value) { return ir::constant(ir::Scalar::ofFloat(ir::Type::F32, value)); }

} // namespace warpsmith::rewrite
