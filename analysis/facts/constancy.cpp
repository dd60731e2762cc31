#include "analysis/facts/constancy.h"

#include "analysis/facts/facts.h"
#include "analysis/ir/evaluate.h"
#include "analysis/ir/walk.h"

#include <algorithm>
#include <cmath>

namespace warpsmith::facts {
namespace {

using namespace ir;

/// Flags decide what becomes of a denormal, and the compiler what becomes of a NaN.
Constancy asLiteral(const std::optional<Scalar> &value) {
  if (!value) return {Stage::Unsure};
  const double number = isFloat(value->type) ? value->asDouble() : 0;
  const double smallest = value->type == Type::F32 ? 0x1p-126 : 0x1p-1022;
  return number == 0 || std::abs(number) >= smallest ? Constancy{Stage::Literal, *value} : Constancy{Stage::Unsure};
}

Constancy resultOf(const Node &node, std::span<const Constancy> operands) {
  if (node.op == Op::Select && operands[0].stage == Stage::Literal)
    return operands[operands[0].value.bits != 0 ? 1 : 2];
  Stage stage = Stage::Literal;
  std::vector<Scalar> values;
  for (const Constancy &operand : operands) {
    stage = std::max(stage, operand.stage);
    values.push_back(operand.value);
  }
  if (stage > Stage::Function) return {stage};
  if (node.op == Op::Call) {
    if (stage == Stage::Literal && (node.name == "sqrtf" || node.name == "sqrt"))
      return asLiteral(Scalar::ofFloat(node.type, std::sqrt(values[0].asDouble())));
    return {node.code.empty() ? Stage::Function : Stage::RunTime};
  }
  // nvcc takes the intrinsics behind these for functions.
  if (stage == Stage::Literal && (node.op == Op::RoundedMul || node.op == Op::Fma)) return {Stage::Function};
  if (stage == Stage::Literal) return asLiteral(fold(node, values));
  return {node.op == Op::Cast || node.op == Op::Neg ? Stage::Function : Stage::Unsure};
}

class ConstancyWalker {
public:
  ConstancyWalker(const Block &body, const ConstancyMap &rewrite) : known_(body, {}), rewrite_(&rewrite) {}

  void walk(Block &block) {
    for (Stmt &stmt : block) {
      where_ = stmt.location;
      if (stmt.as<If>())
        walkBranch(stmt);
      else if (stmt.as<For>() || stmt.as<While>())
        walkLoop(stmt);
      else
        walkSimple(stmt);
    }
  }

private:
  Constancy of(const Var &variable) const {
    if (const auto found = values_.find(variable); found != values_.end()) return found->second;
    return {variable->storage == Storage::Table ? Stage::Unsure : Stage::RunTime};
  }

  void raise(const Var &variable, Stage stage, bool mayBeRoot = false) {
    const Constancy old = of(variable);
    values_[variable] = {.stage = std::max({old.stage, stage, Stage::Unsure}), .mayBeRoot = old.mayBeRoot || mayBeRoot};
  }

  /// The compiler also sees that `(x + dx) - x` is `dx`.
  Stage afterCancelling(const Expr &integer) {
    const ConstancyMap *const rewrite = std::exchange(rewrite_, nullptr);
    Stage stage = Stage::Unsure;
    for (Expr atom : known_.residueOf(integer).atoms()) stage = std::max(stage, visit(atom).stage);
    rewrite_ = rewrite;
    return stage;
  }

  Constancy visit(Expr &expr) {
    if (expr->op == Op::Constant) return {Stage::Literal, expr->value};
    if (expr->op == Op::Variable) return isMemory(expr->variable) ? Constancy{Stage::RunTime} : of(expr->variable);
    if (isBuiltin(expr->op)) return {Stage::RunTime};
    std::vector<Expr> operands = expr->operands;
    std::vector<Constancy> own;
    for (Expr &operand : operands) own.push_back(visit(operand));
    if (expr->op == Op::Cast && isFloat(expr->type) && isInteger(operands[0]->type) && own[0].stage == Stage::RunTime)
      own[0].stage = afterCancelling(expr->operands[0]);
    Constancy result = expr->op == Op::Load ? of(expr->variable) : resultOf(*expr, own);
    if (expr->op == Op::Load) result.stage = std::max(result.stage, own[0].stage);
    result.mayBeRoot |= expr->name == "sqrtf" && result.stage > Stage::Function;
    expr = withOperands(expr, std::move(operands));
    if (rewrite_ && (expr->op == Op::Call || expr->op == Op::Div)) expr = (*rewrite_)(expr, own, where_);
    return result;
  }

  void walkSimple(Stmt &stmt) {
    std::vector<Constancy> own;
    for (Expr *slot : expressionsOf(stmt)) own.push_back(visit(*slot));
    if (stmt.as<Declare>() || stmt.as<Assign>()) {
      values_[setBy(stmt)] = own.empty() ? Constancy{Stage::Unsure} : own[0];
    } else if (auto *store = stmt.as<Store>()) {
      raise(store->target->variable, std::max(own[0].stage, own[1].stage), own[0].mayBeRoot);
    } else {
      for (const Var &changed : changedIn({stmt})) values_.erase(changed);
    }
  }

  void walkBranch(Stmt &stmt) {
    If &branch = *stmt.as<If>();
    const Constancy test = visit(branch.condition);
    if (test.stage == Stage::Literal) return walk(test.value.bits != 0 ? branch.then : branch.otherwise);
    if (breaksOut(stmt)) latestTest_ = std::max(latestTest_, test.stage);
    VarMap<Constancy> other;
    for (const Block *arm : {&branch.then, &branch.otherwise})
      for (const Var &changed : changedIn(*arm)) other[changed] = of(changed);
    walk(branch.then);
    for (auto &[variable, value] : other) value = std::exchange(values_[variable], value);
    walk(branch.otherwise);
    for (const auto &[variable, value] : other) raise(variable, std::max(value.stage, test.stage), value.mayBeRoot);
  }

  /// One trip, after which what it changed is known no earlier than the number of trips is. Says whether that changed
  /// anything for the next.
  bool walkTrip(Stmt &stmt, const VarSet &changed, Stage bounds) {
    VarMap<Stage> before;
    for (const Var &variable : changed) before[variable] = of(variable).stage;
    const Stage outer = std::exchange(latestTest_, bounds);
    if (auto *loop = stmt.as<While>()) latestTest_ = std::max(latestTest_, visit(loop->condition).stage);
    walk(*blocksOf(stmt)[0]);
    if (stmt.as<While>()) bounds = latestTest_;
    latestTest_ = outer;
    for (const auto &[variable, stage] : before) raise(variable, std::max(stage, bounds));
    return std::ranges::any_of(before, [&](const auto &entry) { return of(entry.first).stage != entry.second; });
  }

  void walkLoop(Stmt &stmt) {
    Stage bounds = Stage::Unrolled;
    if (auto *loop = stmt.as<For>()) {
      for (Expr *slot : expressionsOf(stmt)) bounds = std::max(bounds, visit(*slot).stage);
      if (tripsOf(*loop).value_or(2) < 2) bounds = Stage::Unsure;
      values_[loop->counter] = {bounds};
    }
    const Block &body = *blocksOf(stmt)[0];
    VarSet changed = changedIn(body);
    for (const Var &own : declaredIn(body)) changed.erase(own);
    for (const Var &variable : changed) raise(variable, bounds);
    const ConstancyMap *const rewrite = std::exchange(rewrite_, nullptr);
    while (walkTrip(stmt, changed, bounds)) {
    }
    if ((rewrite_ = rewrite)) walkTrip(stmt, changed, bounds);
  }

  Facts known_;
  /// Null while it only looks.
  const ConstancyMap *rewrite_;
  /// An array has one entry for all its elements.
  VarMap<Constancy> values_;
  /// Of the tests that may end the loop in hand.
  Stage latestTest_ = Stage::Literal;
  Location where_;
};

} // namespace

void rewriteByConstancy(Block &body, const ConstancyMap &rewrite) { ConstancyWalker(body, rewrite).walk(body); }

} // namespace warpsmith::facts
