#include "rewriters/passes/scalar/induction.h"

#include "analysis/ir/walk.h"
#include "rewriters/analyses/reductions.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// What differs from trip to trip, and the number of statements that set `variable`.
std::pair<VarSet, int> changesIn(const For &loop, const Var &variable) {
  VarSet varying = changedIn(loop.body);
  varying.insert(loop.counter);
  int changes = 0;
  forEachStmt(loop.body, [&](const Stmt &other) {
    if (const Var declared = declaredBy(other)) varying.insert(declared);
    if (declaredBy(other) == variable || (other.as<Assign>() && other.as<Assign>()->variable == variable)) ++changes;
  });
  return {varying, changes};
}

/// The value that the statement at `at` assigns, through the body's earlier names for sums. Those depend on nothing
/// that the loop changes but that statement's own variable, which still has its value from the start of the trip.
Expr assignedAt(const For &loop, size_t at) {
  const Assign &assign = *loop.body[at].as<Assign>();
  VarSet changed = changedIn(loop.body);
  changed.erase(assign.variable);
  constexpr size_t kMostNames = 4;
  VarMap<Expr> names;
  Expr value = assign.value;
  for (size_t i = at; i-- > 0 && names.size() < kMostNames;) {
    const auto *declare = loop.body[i].as<Declare>();
    if (!declare || !declare->value || !mentions(value, {declare->variable}) || hasLoad(declare->value) ||
        changed.contains(declare->variable) || mentions(declare->value, changed))
      continue;
    names[declare->variable] = declare->value;
    value = substitute(value, names);
  }
  return value;
}

/// What the statement adds to its variable, if that is the variable's only change and the same on every trip.
Expr incrementAt(const For &loop, size_t at) {
  const auto *assign = loop.body[at].as<Assign>();
  if (!assign || !isInteger(assign->variable->type)) return nullptr;
  const Expr self = ir::ref(assign->variable);
  std::optional<Update> update = asUpdate(self, assign->value);
  if (!update) update = asUpdate(self, assignedAt(loop, at));
  if (!update || update->op != Op::Add || update->type != self->type || hasLoad(update->term)) return nullptr;
  const auto [varying, changes] = changesIn(loop, assign->variable);
  return changes == 1 && !mentions(update->term, varying) ? update->term : nullptr;
}

/// Takes out an assignment of which only the last trip's counts, and returns that.
std::optional<Stmt> sinkOne(For &loop) {
  const int64_t trips = tripsOf(loop).value_or(0);
  for (size_t at = 0; at < loop.body.size() && trips > 0; ++at) {
    const auto *assign = loop.body[at].as<Assign>();
    if (!assign || !isInteger(assign->variable->type)) continue;
    const int64_t last = *integerValue(loop.begin) + (trips - 1) * *integerValue(loop.step);
    const Expr value = substitute(assignedAt(loop, at), {{loop.counter, integer(loop.counter->type, last)}});
    const auto [varying, changes] = changesIn(loop, assign->variable);
    const auto readsIt = [&](const Expr &node) { return node->variable == assign->variable; };
    if (changes != 1 || hasLoad(value) || mentions(value, varying) || anyNode(loop.body, readsIt)) continue;
    Stmt after{Assign{assign->variable, value}, loop.body[at].location};
    loop.body.erase(loop.body.begin() + static_cast<ptrdiff_t>(at));
    return after;
  }
  return std::nullopt;
}

/// Returns the assignment that gives the variable its value after the loop.
std::optional<Stmt> removeOne(For &loop) {
  const auto step = integerValue(loop.step);
  if (!step || *step < 1) return std::nullopt;
  for (size_t at = 0; at < loop.body.size(); ++at) {
    const Expr amount = incrementAt(loop, at);
    if (!amount) continue;
    const Var variable = loop.body[at].as<Assign>()->variable;
    const auto after = [&](const Expr &trips) { return variable + cast(variable->type, trips) * amount; };
    const Expr done = (loop.counter - loop.begin) / loop.step;
    const Expr span = greatest(loop.end, loop.begin) - loop.begin;
    const Expr trips = (span + (*step - 1)) / loop.step;

    // Inside, the variable now keeps the value that it had on entry.
    const Var current = makeVariable(*variable);
    const Location location = loop.body[at].location;
    rename(loop.body, {{variable, current}});
    loop.body.insert(loop.body.begin(), Stmt{Declare{current, after(done)}, location});
    return Stmt{Assign{variable, after(trips)}, location};
  }
  return std::nullopt;
}

} // namespace

bool removeInductions(Block &body) {
  bool changed = false;
  editEachBlock(body, [&](Block &block) {
    for (size_t at = 0; at < block.size(); ++at) {
      while (auto *loop = block[at].as<For>()) {
        std::optional<Stmt> final = removeOne(*loop);
        if (!final) final = sinkOne(*loop);
        if (!final) break;
        block.insert(block.begin() + static_cast<ptrdiff_t>(at) + 1, std::move(*final));
        changed = true;
      }
    }
  });
  return changed;
}

} // namespace warpsmith::rewrite
