#include "rewriters/analyses/data_flow.h"

#include <algorithm>
#include <ranges>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int kLargestSpelledOut = 200;

Var changedBy(const Stmt &stmt) {
  if (const auto *assign = stmt.as<Assign>()) return assign->variable;
  return stmt.as<Store>() ? targetOf(stmt)->variable : stmt.as<For>() ? nullptr : declaredBy(stmt);
}

/// Whether the statement, or one inside it, decides where memory is accessed or how long a loop runs.
bool steers(const Stmt &stmt, const VarSet &steering) {
  if (stmt.as<For>() || stmt.as<While>() || stmt.as<Break>()) return true;
  const auto *branch = stmt.as<If>();
  if (!branch) return changedBy(stmt) && steering.contains(changedBy(stmt));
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

Signs::Signs(const Block &body) {
  forEachStmt(body, [&](const Stmt &stmt) {
    const auto *declare = stmt.as<Declare>();
    if (declare && declare->value) declaredAs_[declare->variable] = declare->value;
  });
  for (const Var &variable : changedIn(body)) declaredAs_.erase(variable);
}

int Signs::of(const Expr &expr) const {
  const std::vector<Expr> &operands = expr->operands;
  if (const auto value = constantOf(expr)) return *value < 0 ? -1 : 1;
  if (expr->op == Op::Variable) return declaredAs_.contains(expr->variable) ? of(declaredAs_.at(expr->variable)) : 0;
  if (!isFloat(expr->type) && !isSigned(expr->type)) return 0;
  if (expr->op == Op::Neg) return -of(operands[0]);
  if (expr->op == Op::Cast) return isFloat(expr->type) ? of(operands[0]) : 0;
  if (expr->op == Op::Add) return of(operands[0]) == of(operands[1]) ? of(operands[0]) : 0;
  if (expr->op == Op::Fma) return of(operands[0] * operands[1]) == of(operands[2]) ? of(operands[2]) : 0;
  if (expr->op == Op::Div && isFloat(expr->type)) return of(operands[0]) * of(operands[1]);
  if (expr->name == "fabsf") return 1;
  if (!isMultiply(expr)) return 0;
  int sign = 1;
  std::set<Expr, ByStructure> unpaired;
  const std::function<void(const Expr &)> add = [&](const Expr &factor) {
    if (factor->op == Op::Neg) sign = -sign;
    if (factor->op == Op::Neg || isMultiply(factor))
      std::ranges::for_each(factor->operands, add);
    else if (!unpaired.insert(factor).second)
      unpaired.erase(factor);
  };
  add(expr);
  for (const Expr &factor : unpaired) sign *= of(factor);
  return sign;
}

bool isMultiply(const Expr &node) { return node->op == Op::Mul || node->op == Op::RoundedMul; }

std::optional<double> constantOf(const Expr &expr) {
  if (hasLoad(expr)) return std::nullopt;
  const auto value = evaluate(expr, [](const Expr &) { return std::nullopt; });
  return value ? std::optional(value->asDouble()) : std::nullopt;
}

VarSet setIn(const Block &block) {
  VarSet set = changedIn(block);
  set.merge(declaredIn(block));
  return set;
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
  return readsTexture(*node) || (divides && isInteger(node->type) && !integerValue(node->operands[1]));
}

} // namespace warpsmith::rewrite
