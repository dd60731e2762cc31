#include "rewriters/memory/reductions.h"

#include "rewriters/passes/accumulation.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Collects the operations on the way from the variable to the value. False if the variable is used in any other way.
bool collectFolds(const Expr &value, const Var &variable, std::vector<Expr> &folds) {
  if (same(value, ref(variable))) return true;
  const std::vector<Expr> &operands = value->operands;
  const auto isCarried = [&](const Expr &operand) { return mentions(operand, {variable}); };
  if (value->op == Op::Select)
    return !isCarried(operands[0]) && collectFolds(operands[1], variable, folds) &&
           collectFolds(operands[2], variable, folds);
  if (value->type != variable->type || std::ranges::count_if(operands, isCarried) != 1) return false;
  const auto carried = std::ranges::find_if(operands, isCarried);
  if ((value->op == Op::Sub && carried != operands.begin()) || (value->op == Op::Fma && carried + 1 != operands.end()))
    return false;
  folds.push_back(value);
  return collectFolds(*carried, variable, folds);
}

Op kindOf(const Expr &fold) { return fold->op == Op::Sub || fold->op == Op::Fma ? Op::Add : fold->op; }

} // namespace

std::optional<Reduction> asReduction(const Block &body, const Var &variable, Numerics numerics) {
  std::vector<Expr> folds;
  const bool isUsedOtherwise = anyStmt(body, [&](const Stmt &stmt) {
    if (const auto *assign = stmt.as<Assign>(); assign && assign->variable == variable)
      return !collectFolds(assign->value, variable, folds);
    return std::ranges::any_of(expressionsOf(stmt), [&](const Expr &expr) { return mentions(expr, {variable}); });
  });
  const Type type = variable->type;
  if (isUsedOtherwise || folds.empty() || sizeOf(type) < 4) return std::nullopt;
  const Op op = kindOf(folds[0]);
  const std::string name = folds[0]->name;
  if (std::ranges::any_of(folds, [&](const Expr &fold) { return kindOf(fold) != op || fold->name != name; }))
    return std::nullopt;

  const Combiner byOperator = [op](const Expr &a, const Expr &b) { return combined(op, a, b); };
  if (isInteger(type) && (op == Op::Add || op == Op::Xor)) return Reduction{byOperator, integer(type, 0)};
  if (op == Op::Min || op == Op::Max || op == Op::And || op == Op::Or) return Reduction{byOperator, nullptr};
  if (op == Op::Add && numerics != Numerics::Exact) return Reduction{byOperator, constant(Scalar::ofFloat(type, -0.0))};
  if (name == "fmaxf" || name == "fminf" || name == "fmax" || name == "fmin")
    return Reduction{[type, name](const Expr &a, const Expr &b) { return call(type, name, {a, b}); }, nullptr};
  return std::nullopt;
}

void letSumWrap(Block &body, const Var &variable) {
  transform(body, [&](const Expr &node) {
    const bool folds = (node->op == Op::Add || node->op == Op::Sub) && mentions(node, {variable});
    return folds ? combined(node->op, node->operands[0], node->operands[1]) : node;
  });
}

} // namespace warpsmith::rewrite
