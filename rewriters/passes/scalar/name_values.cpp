#include "rewriters/passes/scalar/name_values.h"

#include "analysis/ir/walk.h"

#include <algorithm>
#include <ranges>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

bool assignsIndices(const Block &block) {
  return std::ranges::all_of(block, [](const Stmt &stmt) {
    const auto *assign = stmt.as<Assign>();
    return assign && !isFloat(assign->variable->type) && !hasLoad(assign->value);
  });
}

Block asSelects(const If &branch, const Location &location) {
  const Assign &first = *branch.then[0].as<Assign>();
  const auto *second = branch.otherwise.size() == 1 ? branch.otherwise[0].as<Assign>() : nullptr;
  if (branch.then.size() == 1 && (branch.otherwise.empty() || (second && second->variable == first.variable)))
    return {Stmt{
        Assign{first.variable, select(branch.condition, first.value, second ? second->value : ref(first.variable))},
        location}};
  const Var taken = makeLocal("taken", Type::Bool);
  Block selects{Stmt{Declare{taken, branch.condition}, location}};
  for (const Block *arm : {&branch.then, &branch.otherwise}) {
    const Expr test = arm == &branch.then ? ref(taken) : negate(ref(taken));
    for (const Stmt &stmt : *arm) {
      const Assign &assign = *stmt.as<Assign>();
      selects.push_back(Stmt{Assign{assign.variable, select(test, assign.value, ref(assign.variable))}, location});
    }
  }
  return selects;
}

bool convertToSelects(Block &block) {
  bool changed = false;
  Block result;
  for (Stmt &stmt : block) {
    const auto *branch = stmt.as<If>();
    const bool converts =
        branch && !branch->then.empty() && assignsIndices(branch->then) && assignsIndices(branch->otherwise);
    changed |= converts;
    if (converts)
      append(result, asSelects(*branch, stmt.location));
    else
      result.push_back(std::move(stmt));
  }
  block = std::move(result);
  return changed;
}

VarSet liveBefore(const Block &block, VarSet live);

VarSet liveBefore(const Stmt &stmt, VarSet live) {
  if (const auto *branch = stmt.as<If>()) {
    VarSet otherwise = liveBefore(branch->otherwise, live);
    live = liveBefore(branch->then, std::move(live));
    live.merge(otherwise);
  } else {
    // A loop may make no trip, so its body adds to what is live and removes nothing.
    for (const Block *body : blocksOf(stmt)) live.merge(liveBefore(*body, {}));
  }
  if (const auto *assign = stmt.as<Assign>()) live.erase(assign->variable);
  if (const Var declared = declaredBy(stmt)) live.erase(declared);
  for (const Expr &expr : expressionsOf(stmt))
    forEachNode(expr, [&](const Expr &node) {
      if (node->op == Op::Variable) live.insert(node->variable);
    });
  return live;
}

VarSet liveBefore(const Block &block, VarSet live) {
  for (const Stmt &stmt : block | std::views::reverse) live = liveBefore(stmt, std::move(live));
  return live;
}

/// Accumulators of data read better as they are. A product gets a name so that its contraction can be pinned.
bool deservesName(const Assign &assign) {
  if (!mentions(assign.value, {assign.variable})) return true;
  return !hasLoad(assign.value) || (isFloat(assign.variable->type) && assign.value->op == Op::Mul);
}

/// `atBreak` is what is live where a Break lands.
bool nameAssignments(Block &block, const VarSet &liveAfter, const VarSet &atBreak) {
  bool changed = false;
  VarSet live = liveAfter;
  for (size_t at = block.size(); at-- > 0;) {
    Stmt &stmt = block[at];
    VarSet before = liveBefore(stmt, live);
    before.insert(atBreak.begin(), atBreak.end());
    for (Block *inner : blocksOf(stmt))
      changed |= nameAssignments(*inner, stmt.as<If>() ? live : before, stmt.as<While>() ? live : atBreak);
    live = std::move(before);

    const auto *assign = stmt.as<Assign>();
    if (!assign || liveAfter.contains(assign->variable) || atBreak.contains(assign->variable) || !deservesName(*assign))
      continue;
    const Var old = assign->variable, fresh = makeVariable(*old);
    stmt.node = Declare{fresh, assign->value};
    const auto next = block.begin() + static_cast<ptrdiff_t>(at) + 1;
    Block rest(std::make_move_iterator(next), std::make_move_iterator(block.end()));
    rename(rest, {{old, fresh}});
    std::ranges::move(rest, next);
    changed = true;
  }
  return changed;
}

} // namespace

bool nameValues(Block &body, const VarSet &results) {
  bool changed = false;
  editEachBlock(body, [&](Block &block) { changed |= convertToSelects(block); });
  changed |= nameAssignments(body, results, {});
  return changed;
}

} // namespace warpsmith::rewrite
