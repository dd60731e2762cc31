#include "analysis/structure/motion.h"

#include "analysis/ir/walk.h"
#include "analysis/structure/arithmetic.h"

#include <algorithm>

namespace warpsmith::structure {

using namespace ir;

namespace {

constexpr int kLongestExpression = 200;

bool disturbsNode(const Stmt &stmt, const Expr &node) {
  if (const auto *assign = stmt.as<Assign>()) return node->variable == assign->variable;
  const auto *effect = stmt.as<Effect>();
  if (effect && node->variable && std::ranges::count(effect->assigned(), node->variable, &Node::variable) > 0)
    return true;
  if (node->op != Op::Load) return false;
  const Var &memory = node->variable;
  // Other threads' writes become visible at a barrier, a fence or an atomic.
  if (effect && (isGlobal(memory) || memory->storage == Storage::Shared)) return true;
  const Expr target = targetOf(stmt);
  return target && (target->variable == memory || (isGlobal(target->variable) && isGlobal(memory)));
}

bool anyWithin(const Stmt &stmt, const std::function<bool(const Stmt &)> &matches) {
  return matches(stmt) ||
         std::ranges::any_of(blocksOf(stmt), [&](const Block *inner) { return anyStmt(*inner, matches); });
}

bool isShort(const Expr &expr) {
  int size = 0;
  return !anyNode(expr, [&](const Expr &) { return ++size > kLongestExpression; });
}

Expr valueOfBranch(const Block &block, const Var &variable) {
  if (block.empty()) return nullptr;
  const Expr last = assignedValue(block.back(), variable);
  return last ? asExpression(std::span(block).first(block.size() - 1), last) : nullptr;
}

} // namespace

bool disturbs(const Stmt &stmt, const Expr &expr) {
  return anyWithin(stmt, [&](const Stmt &inner) {
    return anyNode(expr, [&](const Expr &node) { return disturbsNode(inner, node); });
  });
}

bool disturbs(std::span<const Stmt> statements, const Expr &expr) {
  return std::ranges::any_of(statements, [&](const Stmt &stmt) { return disturbs(stmt, expr); });
}

int directReads(const Stmt &stmt, const Var &variable) {
  int count = 0;
  for (const Expr &expr : expressionsOf(stmt))
    forEachNode(expr, [&](const Expr &node) { count += node->variable == variable ? 1 : 0; });
  return count;
}

int reads(const Stmt &stmt, const Var &variable) {
  int count = directReads(stmt, variable);
  for (const Block *inner : blocksOf(stmt))
    forEachStmt(*inner, [&](const Stmt &nested) { count += directReads(nested, variable); });
  return count;
}

bool touches(const Stmt &stmt, const Var &variable) {
  return anyWithin(stmt, [&](const Stmt &inner) {
    const auto *assign = inner.as<Assign>();
    return (assign && assign->variable == variable) || directReads(inner, variable) > 0;
  });
}

Expr asExpression(std::span<const Stmt> statements, Expr result) {
  VarSet foreign;
  for (size_t i = statements.size(); i-- > 0;) {
    const auto *declare = statements[i].as<Declare>();
    const auto *assign = statements[i].as<Assign>();
    if (!declare && !assign) return nullptr;
    const Var &variable = declare ? declare->variable : assign->variable;
    const Expr &value = declare ? declare->value : assign->value;
    if (declare)
      foreign.erase(variable);
    else
      foreign.insert(variable);
    if (!mentions(result, {variable})) continue;
    if (!value) return nullptr;
    result = substitute(result, {{variable, value}});
    if (!isShort(result)) return nullptr;
  }
  return foreign.empty() ? result : nullptr;
}

Expr assignedValue(const Stmt &stmt, const Var &variable) {
  if (const auto *assign = stmt.as<Assign>()) return assign->variable == variable ? assign->value : nullptr;
  const auto *branch = stmt.as<If>();
  if (!branch) return nullptr;
  const Expr ifTrue = valueOfBranch(branch->then, variable), ifFalse = valueOfBranch(branch->otherwise, variable);
  return ifTrue && ifFalse ? choose(branch->condition, ifTrue, ifFalse) : nullptr;
}

} // namespace warpsmith::structure
