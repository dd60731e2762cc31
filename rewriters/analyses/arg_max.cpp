#include "rewriters/analyses/arg_max.h"

#include "analysis/ir/algebra.h"
#include "analysis/ir/walk.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Gives each scalar its value after the block, in terms of those before it. False if the block does more than set
/// them.
bool runOnScalars(const Block &block, VarMap<Expr> &values) {
  for (const Stmt &stmt : block) {
    if (const auto *declare = stmt.as<Declare>(); declare && declare->value) {
      values[declare->variable] = substitute(declare->value, values);
    } else if (const auto *assign = stmt.as<Assign>()) {
      values[assign->variable] = substitute(assign->value, values);
    } else if (const auto *branch = stmt.as<If>()) {
      const Expr condition = substitute(branch->condition, values);
      VarMap<Expr> then = values, otherwise = values;
      if (!runOnScalars(branch->then, then) || !runOnScalars(branch->otherwise, otherwise)) return false;
      for (const Var &changed : changedIn({stmt}))
        values[changed] = select(condition, substitute(ref(changed), then), substitute(ref(changed), otherwise));
    } else {
      return false;
    }
  }
  return true;
}

/// When `update` replaces `kept` by `taken`.
std::optional<Ordering> whenTaken(const Expr &update, const Expr &taken, const Expr &kept) {
  if (update->op != Op::Select) return std::nullopt;
  std::optional<Ordering> test = asOrdering(update->operands[0]);
  if (!test || !isInteger(test->lesser->type)) return std::nullopt;
  if (same(update->operands[1], taken) && same(update->operands[2], kept)) return test;
  if (same(update->operands[1], kept) && same(update->operands[2], taken))
    return Ordering{test->greater, test->lesser, !test->isStrict};
  return std::nullopt;
}

bool isMaximum(const Expr &update, const Expr &element, const Var &largest) {
  if (same(update, greatest(element, largest)) || same(update, greatest(largest, element))) return true;
  const std::optional<Ordering> test = whenTaken(update, element, ref(largest));
  return test && same(test->greater, element) && same(test->lesser, ref(largest));
}

} // namespace

std::optional<ArgMax> asArgMax(const For &loop) {
  VarMap<Expr> updates;
  if (!runOnScalars(loop.body, updates)) return std::nullopt;
  for (const Var &own : declaredIn(loop.body)) updates.erase(own);
  VarSet carried;
  for (const auto &entry : updates) carried.insert(entry.first);
  for (const auto &[place, update] : updates) {
    const std::optional<Ordering> test = whenTaken(update, ref(loop.counter), ref(place));
    if (!test || mentions(test->greater, carried)) continue;
    const Expr element = test->greater, rival = test->lesser;
    if (updates.size() == 1 && same(rival, substitute(element, {{loop.counter, ref(place)}})))
      return ArgMax{place, nullptr, element, rival, test->isStrict};
    const Var largest = rival->op == Op::Variable ? rival->variable : nullptr;
    if (updates.size() == 2 && largest && updates.contains(largest) && isMaximum(updates.at(largest), element, largest))
      return ArgMax{place, largest, element, rival, test->isStrict};
  }
  return std::nullopt;
}

} // namespace warpsmith::rewrite
