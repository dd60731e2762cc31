#include "analysis/structure/unset_locals.h"

#include "analysis/ir/walk.h"
#include "analysis/structure/arithmetic.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::structure {
namespace {

using namespace ir;

bool converts(const Expr &node) { return node->op == Op::Cast || isBitCast(node); }

/// Copies, selects, masks and shifts are left out, since they may drop the bits that are unset.
VarSet computedOnBy(const Stmt &stmt) {
  using enum Op;
  VarSet used;
  for (const Expr &value : valuesReadBy(stmt))
    forEachSureNode(value, [&](const Expr &node) {
      if (converts(node) || std::ranges::count(std::array{Select, LogicalAnd, LogicalOr, And, Shl, Shr}, node->op) > 0)
        return;
      for (Expr operand : node->operands) {
        while (converts(operand)) operand = operand->operands[0];
        if (operand->op == Load || (operand->op == Variable && !isMemory(operand->variable)))
          used.insert(operand->variable);
      }
    });
  return used;
}

/// What a statement without blocks may write. Anything may write through an address.
VarSet writtenBy(const Stmt &stmt) {
  VarSet written = changedIn({stmt});
  forEachNode({stmt}, [&](const Expr &node) {
    if (node->op == Op::Variable && isMemory(node->variable)) written.insert(node->variable);
  });
  return written;
}

/// Those that get a value which is not computed from their own.
VarSet setAfreshIn(const Block &block) {
  VarSet set;
  forEachStmt(block, [&](const Stmt &stmt) {
    if (blocksOf(stmt).empty())
      for (const Var &variable : writtenBy(stmt))
        if (!computedOnBy(stmt).contains(variable)) set.insert(variable);
  });
  return set;
}

/// `carried` may come from an earlier trip of a loop around the block. They are `excused` where the first trip may not
/// go.
std::optional<Reason> findIn(const Block &block, VarSet &unset, const VarSet &carried, const VarSet &excused) {
  for (const Stmt &stmt : block) {
    for (const Var &variable : computedOnBy(stmt))
      if (unset.contains(variable) && !excused.contains(variable))
        return Reason{concat("the kernel ", changedIn({stmt}).contains(variable) ? "updates '" : "uses '",
                             variable->name, "' without giving it a first value"),
                      stmt.location};
    if (blocksOf(stmt).empty())
      for (const Var &variable : writtenBy(stmt)) unset.erase(variable);
    if (const auto *declare = stmt.as<Declare>(); declare && !declare->value && declare->variable->initial.empty())
      unset.insert(declare->variable);
    const bool alwaysRuns = stmt.as<For>() && tripsOf(*stmt.as<For>()) > 0;
    for (const Block *inner : blocksOf(stmt)) {
      VarSet carriedInside = carried;
      if (!stmt.as<If>()) carriedInside.merge(setAfreshIn(*inner));
      if (std::optional<Reason> use = findIn(*inner, unset, carriedInside, alwaysRuns ? excused : carried)) return use;
    }
  }
  return std::nullopt;
}

} // namespace

std::optional<Reason> findUnsetUse(const Block &body) {
  VarSet unset;
  return findIn(body, unset, {}, {});
}

} // namespace warpsmith::structure
