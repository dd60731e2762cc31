#include "analysis/structure/exits.h"

#include "analysis/ir/walk.h"
#include "analysis/structure/motion.h"

#include <algorithm>

namespace warpsmith::structure {

using namespace ir;

namespace {

bool isExit(const Stmt &stmt, const Var &label) {
  const auto *assign = stmt.as<Assign>();
  return assign && assign->variable == label;
}

bool jumps(const Stmt &stmt) {
  if (const auto *assign = stmt.as<Assign>()) return assign->variable->type == Type::Void;
  if (const auto *branch = stmt.as<If>()) return !fallsThrough(branch->then) && !fallsThrough(branch->otherwise);
  return stmt.as<Break>() != nullptr;
}

/// `if (a) { if (b) ... }` as `if (a && b) ...`, whose only arm may then be one that always jumps.
void mergeNestedTests(If &branch) {
  while (branch.otherwise.empty() && branch.then.size() == 1) {
    auto *inner = branch.then[0].as<If>();
    if (!inner || !inner->otherwise.empty()) return;
    branch.condition = binary(Op::LogicalAnd, branch.condition, inner->condition);
    Block body = std::move(inner->then);
    branch.then = std::move(body);
  }
}

/// Makes each jump set `flag` first. From inside loops, it breaks out of each of them instead.
void raiseFlag(Block &block, const Var &label, const Var &flag, bool inLoop) {
  Block result;
  for (Stmt &stmt : block) {
    const Location location = stmt.location;
    if (isExit(stmt, label)) {
      result.push_back({Assign{flag, boolean(true)}, location});
      result.push_back(inLoop ? Stmt{Break{}, location} : stmt);
      break;
    }
    const bool leavesLoop = stmt.as<While>() && touches(stmt, label);
    for (Block *inner : blocksOf(stmt)) raiseFlag(*inner, label, flag, inLoop || leavesLoop);
    result.push_back(std::move(stmt));
    if (!leavesLoop) continue;
    const Stmt onwards = inLoop ? Stmt{Break{}, location} : Stmt{exitTo(label), location};
    result.push_back({If{ref(flag), {onwards}, {}}, location});
  }
  block = std::move(result);
}

/// Replaces `stmt`, after which `rest` runs unless it jumped.
Block guardedByFlag(Stmt stmt, Block rest, const Var &label) {
  const Location location = stmt.location;
  const Var flag = makeLocal(label->name, Type::Bool);
  Block result{{Declare{flag, boolean(false)}, location}, std::move(stmt)};
  raiseFlag(result, label, flag, false);
  resolveExits(result, label);
  resolveExits(rest, label);
  if (!rest.empty()) result.push_back({If{negate(ref(flag)), std::move(rest), {}}, location});
  return result;
}

} // namespace

Var makeLabel(std::string flagName) { return makeLocal(std::move(flagName), Type::Void); }

Assign exitTo(const Var &label) { return {label, boolean(true)}; }

bool fallsThrough(const Block &block) { return std::ranges::none_of(block, jumps); }

void resolveExits(Block &block, const Var &label) {
  const auto first = std::ranges::find_if(block, [&](const Stmt &stmt) { return touches(stmt, label); });
  if (first == block.end()) return;
  Stmt stmt = std::move(*first);
  Block rest(std::make_move_iterator(first + 1), std::make_move_iterator(block.end()));
  block.erase(first, block.end());
  if (isExit(stmt, label)) return;

  auto *branch = stmt.as<If>();
  if (branch) mergeNestedTests(*branch);
  if (!branch || (!rest.empty() && fallsThrough(branch->then) && fallsThrough(branch->otherwise))) {
    append(block, guardedByFlag(std::move(stmt), std::move(rest), label));
    return;
  }
  if (!jumps(stmt)) append(fallsThrough(branch->then) ? branch->then : branch->otherwise, std::move(rest));
  resolveExits(branch->then, label);
  resolveExits(branch->otherwise, label);
  if (branch->then.empty()) {
    branch->condition = negate(branch->condition);
    branch->then.swap(branch->otherwise);
  }
  if (!branch->then.empty()) block.push_back(std::move(stmt));
}

} // namespace warpsmith::structure
