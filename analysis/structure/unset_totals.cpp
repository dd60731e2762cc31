#include "analysis/structure/unset_totals.h"

#include "analysis/ir/walk.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::structure {
namespace {

using namespace ir;

/// Selects, masks and shifts are left out, since they can drop what was there before.
bool combines(const Expr &value) {
  using enum Op;
  if (value->op == Call) return value->name.starts_with("fmin") || value->name.starts_with("fmax");
  return std::ranges::count(std::array{Cast, Add, Sub, Mul, Fma, Or, Xor, Min, Max}, value->op) > 0;
}

bool buildsOn(const Expr &value, const Expr &place) {
  const auto holdsPlace = [&](const Expr &operand) { return buildsOn(operand, place); };
  return same(value, place) || (combines(value) && std::ranges::any_of(value->operands, holdsPlace));
}

bool isUpdate(const Stmt &stmt) {
  if (const auto *assign = stmt.as<Assign>()) return buildsOn(assign->value, ref(assign->variable));
  return stmt.as<Store>() && buildsOn(stmt.as<Store>()->value, stmt.as<Store>()->target);
}

Var writtenBy(const Stmt &stmt) { return targetOf(stmt) ? targetOf(stmt)->variable : setBy(stmt); }

} // namespace

std::optional<Reason> findUnsetTotal(const Block &body) {
  VarSet unset;
  forEachStmt(body, [&](const Stmt &stmt) {
    const auto *declare = stmt.as<Declare>();
    if (declare && !declare->value && declare->variable->initial.empty())
      unset.insert(declare->variable);
    else if (const Var written = writtenBy(stmt); written && !isUpdate(stmt))
      unset.erase(written);
    if (const auto *effect = stmt.as<Effect>())
      for (const Expr &place : effect->assigned()) unset.erase(place->variable);
  });
  // Anything may write through an address.
  forEachNode(body, [&](const Expr &node) {
    if (node->op == Op::Variable && isMemory(node->variable)) unset.erase(node->variable);
  });
  std::optional<Reason> found;
  forEachStmt(body, [&](const Stmt &stmt) {
    if (!found && isUpdate(stmt) && unset.contains(writtenBy(stmt)))
      found = {concat("the kernel updates '", writtenBy(stmt)->name, "' without ever giving it a first value"),
               stmt.location};
  });
  return found;
}

} // namespace warpsmith::structure
