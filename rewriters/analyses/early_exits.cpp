#include "rewriters/analyses/early_exits.h"

#include "analysis/ir/algebra.h"
#include "analysis/ir/walk.h"
#include "analysis/structure/motion.h"
#include "rewriters/analyses/reductions.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// What a part of the condition keeps the counter below, or null.
Expr limitIn(const Expr &condition, const Var &counter) {
  if (condition->op == Op::LogicalAnd) {
    const Expr first = limitIn(condition->operands[0], counter);
    return first ? first : limitIn(condition->operands[1], counter);
  }
  const std::optional<Ordering> test = asOrdering(condition);
  return test && test->isStrict && same(test->lesser, ir::ref(counter)) ? test->greater : nullptr;
}

std::optional<For> asCounted(const Declare &start, const While &loop) {
  const Var &counter = start.variable;
  const Expr end = limitIn(loop.condition, counter);
  if (!start.value || !end || !isInteger(counter->type) || loop.body.empty()) return std::nullopt;
  const std::optional<Update> step = asUpdate(loop.body.back());
  if (!step || !step->isPlainSum() || !same(step->place, ir::ref(counter)) || integerValue(step->term) != 1)
    return std::nullopt;
  Block trip(loop.body.begin(), loop.body.end() - 1);
  const VarSet changed = changedIn(loop.body);
  if (changedIn(trip).contains(counter) || hasLoad(start.value) || hasLoad(end) || mentions(end, changed) ||
      mentions(start.value, changed))
    return std::nullopt;
  return For{counter, start.value, end, integer(counter->type, 1), {Stmt{If{loop.condition, std::move(trip), {}}}}};
}

} // namespace

Block withAllTrips(Block body) {
  editEachBlock(body, [](Block &block) {
    for (auto at = block.begin(); block.end() - at > 1; ++at) {
      const auto *start = at->as<Declare>();
      const auto *loop = at[1].as<While>();
      std::optional<For> counted = start && loop ? asCounted(*start, *loop) : std::nullopt;
      const auto readsCounter = [&](const Stmt &stmt) { return structure::touches(stmt, counted->counter); };
      if (!counted || std::any_of(at + 2, block.end(), readsCounter)) continue;
      at = block.erase(at);
      at->node = std::move(*counted);
    }
  });
  return body;
}

} // namespace warpsmith::rewrite
