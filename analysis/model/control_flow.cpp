#include "analysis/model/control_flow.h"

#include "analysis/ir/walk.h"

#include <algorithm>

namespace warpsmith::model {
namespace {

using namespace ir;

std::optional<Induction> asInduction(const Assign &assign, const VarSet &varying) {
  const Expr &sum = assign.value;
  if (!isInteger(sum->type) || (sum->op != Op::Add && sum->op != Op::Sub)) return std::nullopt;
  for (int side = 0; side < (sum->op == Op::Add ? 2 : 1); ++side) {
    const Expr &self = sum->operands[side], &step = sum->operands[1 - side];
    if (self->op == Op::Variable && self->variable == assign.variable && !hasLoad(step) && !mentions(step, varying))
      return Induction{assign.variable, step, sum->op == Op::Sub};
  }
  return std::nullopt;
}

std::vector<Induction> inductionsOf(const Block &body, const VarSet &varying) {
  VarMap<int> assignments;
  forEachStmt(body, [&](const Stmt &stmt) {
    if (const auto *assign = stmt.as<Assign>()) ++assignments[assign->variable];
  });
  std::vector<Induction> inductions;
  for (const Stmt &stmt : body) {
    const auto *assign = stmt.as<Assign>();
    if (!assign || assignments[assign->variable] != 1) continue;
    if (const auto induction = asInduction(*assign, varying)) inductions.push_back(*induction);
  }
  return inductions;
}

void findChanges(const Stmt &stmt, Region &region) {
  VarSet changed, declared;
  if (const auto *loop = stmt.as<For>()) declared.insert(loop->counter);
  for (const Block *block : blocksOf(stmt)) {
    changed.merge(changedIn(*block));
    forEachStmt(*block, [&](const Stmt &inner) {
      if (const Var variable = declaredBy(inner)) declared.insert(variable);
    });
  }
  if (!stmt.as<If>()) {
    VarSet varying = changed;
    varying.insert(declared.begin(), declared.end());
    region.inductions = inductionsOf(*blocksOf(stmt).front(), varying);
    std::erase_if(region.inductions, [&](const Induction &each) { return declared.contains(each.variable); });
    for (const Induction &induction : region.inductions) changed.erase(induction.variable);
  }
  for (const Var &variable : changed)
    if (!declared.contains(variable) && (variable->storage == Storage::Local || variable->storage == Storage::Private))
      region.changed.push_back(variable);
}

/// Adds the regions inside `block`, and notes their depth and breaks in `parent`.
void collect(const Block &block, Region &parent, Regions &regions) {
  for (const Stmt &stmt : block) {
    if (stmt.as<Break>()) parent.breaks = true;
    if (blocksOf(stmt).empty()) continue;
    Region region;
    for (const Block *inner : blocksOf(stmt)) collect(*inner, region, regions);
    findChanges(stmt, region);
    if (stmt.as<If>())
      parent.breaks |= region.breaks;
    else
      ++region.loopDepth;
    parent.loopDepth = std::max(parent.loopDepth, region.loopDepth);
    regions[&stmt] = std::move(region);
  }
}

} // namespace

Regions regionsOf(const Block &body) {
  Regions regions;
  Region whole;
  collect(body, whole, regions);
  return regions;
}

} // namespace warpsmith::model
