#include "rewriters/loops/riders.h"

#include "analysis/ir/walk.h"

#include <algorithm>
#include <utility>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

bool isCopyOf(const Expr &value, const VarSet &riders) {
  if (value->op != Op::Select) return value->op == Op::Variable && riders.contains(value->variable);
  return !mentions(value->operands[0], riders) && isCopyOf(value->operands[1], riders) &&
         isCopyOf(value->operands[2], riders);
}

Expr renumbered(const Expr &copy, const VarMap<Var> &numbers) {
  if (copy->op == Op::Variable) return ir::ref(numbers.at(copy->variable));
  return select(copy->operands[0], renumbered(copy->operands[1], numbers), renumbered(copy->operands[2], numbers));
}

} // namespace

bool replaceRidersByNumbers(Block &body, std::array<Var, 2> &values) {
  VarSet riders(values.begin(), values.end());
  const auto readsRider = [&](const Stmt &stmt) {
    return std::ranges::any_of(expressionsOf(stmt), [&](const Expr &value) { return mentions(value, riders); });
  };
  const auto isPlain = [](const Stmt &stmt) { return stmt.as<Declare>() || stmt.as<Assign>(); };
  for (size_t known = 0; std::exchange(known, riders.size()) != riders.size();)
    forEachStmt(body, [&](const Stmt &stmt) {
      if (isPlain(stmt) && readsRider(stmt)) riders.insert(setBy(stmt));
    });
  const auto setsRider = [&](const Stmt &stmt) { return setBy(stmt) && riders.contains(setBy(stmt)); };
  const bool doesMore = anyStmt(body, [&](const Stmt &stmt) {
    if (!isPlain(stmt)) return readsRider(stmt) || setsRider(stmt);
    return setsRider(stmt) &&
           !std::ranges::all_of(expressionsOf(stmt), [&](const Expr &value) { return isCopyOf(value, riders); });
  });
  VarSet own = declaredIn(body);
  own.insert(values.begin(), values.end());
  if (doesMore || !std::ranges::includes(own, riders, ByCreation())) return false;

  VarMap<Var> numbers;
  for (const Var &rider : riders) numbers[rider] = makeLocal(rider->name + "_origin", Type::I32);
  editEachStmt(body, [&](Stmt &stmt) {
    if (!setsRider(stmt)) return;
    for (Expr *slot : expressionsOf(stmt)) *slot = renumbered(*slot, numbers);
  });
  rename(body, numbers);
  for (Var &value : values) value = numbers.at(value);
  return true;
}

} // namespace warpsmith::rewrite
