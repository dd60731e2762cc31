#include "rewriters/arithmetic/data_flow.h"

#include <algorithm>
#include <ranges>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int kLargestSpelledOut = 200;

Var setBy(const Stmt &stmt) {
  if (const auto *assign = stmt.as<Assign>()) return assign->variable;
  return stmt.as<Store>() ? targetOf(stmt)->variable : stmt.as<For>() ? nullptr : declaredBy(stmt);
}

/// Whether the statement, or one inside it, decides where memory is accessed or how long a loop runs.
bool steers(const Stmt &stmt, const VarSet &steering) {
  if (stmt.as<For>() || stmt.as<While>() || stmt.as<Break>()) return true;
  const auto *branch = stmt.as<If>();
  if (!branch) return setBy(stmt) && steering.contains(setBy(stmt));
  const VarSet changed = changedIn({stmt});
  return breaksOut(stmt) ||
         std::ranges::any_of(changed, [&](const Var &variable) { return steering.contains(variable); });
}

VarSet steeringVariables(const Block &body) {
  VarSet steering;
  const auto add = [&](const Expr &expr) {
    forEachNode(expr, [&](const Expr &node) {
      if (node->variable) steering.insert(node->variable);
    });
  };
  forEachNode(body, [&](const Expr &node) {
    if (node->op == Op::Load) add(node->operands[0]);
    if (isPartial(node)) add(node->operands[1]);
  });
  std::vector<const Stmt *> statements;
  forEachStmt(body, [&](const Stmt &stmt) { statements.push_back(&stmt); });
  for (size_t before = SIZE_MAX; before != steering.size();) {
    before = steering.size();
    // Backwards, so that one pass follows a whole chain of definitions.
    for (const Stmt *stmt : statements | std::views::reverse)
      if (steers(*stmt, steering)) std::ranges::for_each(expressionsOf(*stmt), add);
  }
  return steering;
}

} // namespace

void rewriteData(Block &body, const LocatedMap &rewrite) {
  const VarSet steering = steeringVariables(body);
  editEachStmt(body, [&](Stmt &stmt) {
    if (steers(stmt, steering)) return;
    for (Expr *slot : expressionsOf(stmt)) *slot = rewrite(*slot, stmt.location);
  });
}

Expr withDataOperands(const Expr &node, const ExprMap &rewrite) {
  if (node->op == Op::Load) return node;
  std::vector<Expr> operands = node->operands;
  for (Expr &operand : operands)
    if (!isPartial(node) || &operand == &operands.front()) operand = rewrite(operand);
  return withOperands(node, std::move(operands));
}

Formulas::Formulas(const Block &body) {
  const VarSet changed = changedIn(body);
  forEachStmt(body, [&](const Stmt &stmt) {
    const auto *declare = stmt.as<Declare>();
    if (!declare || !declare->value || changed.contains(declare->variable) || hasLoad(declare->value) ||
        mentions(declare->value, changed))
      return;
    direct_[declare->variable] = declare->value;
    const Expr whole = spelledOut(declare->value);
    int size = 0;
    forEachNode(whole, [&](const Expr &) { ++size; });
    if (size <= kLargestSpelledOut) spelled_[declare->variable] = whole;
  });
}

Expr Formulas::behind(const Expr &expr) const {
  const auto found = expr->op == Op::Variable ? direct_.find(expr->variable) : direct_.end();
  return found == direct_.end() ? expr : behind(found->second);
}

std::set<Expr, ByStructure> inputsOf(const Expr &expr) {
  const bool isInput = expr->op == Op::Load || isBuiltin(expr->op) ||
                       (expr->op == Op::Variable && expr->variable->storage != Storage::Parameter);
  if (isInput) return {expr};
  std::set<Expr, ByStructure> inputs;
  for (const Expr &operand : expr->operands) inputs.merge(inputsOf(operand));
  return inputs;
}

bool isCostly(const Expr &node) {
  static const std::set<std::string> kCheap{"abs",  "llabs", "fabs",   "fabsf", "fmin",  "fminf",
                                            "fmax", "fmaxf", "floorf", "ceilf", "rintf", "truncf"};
  if (node->op == Op::Call) return !node->name.starts_with("__") && !kCheap.contains(node->name);
  return node->op == Op::Div && isFloat(node->type);
}

bool isPartial(const Expr &node) {
  const bool divides = node->op == Op::Div || node->op == Op::Rem || node->op == Op::Shl || node->op == Op::Shr;
  return divides && isInteger(node->type) && !integerValue(node->operands[1]);
}

} // namespace warpsmith::rewrite
