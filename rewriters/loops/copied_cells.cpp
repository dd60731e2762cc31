#include "rewriters/loops/copied_cells.h"

#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kMostMembers = 20;
constexpr const char *kWholeRows = "the copy takes whole rows";

/// In bytes, along each axis. Empty if no store to one of the buffers moves along all of them.
std::vector<Polynomial> stridesIn(Program &work, const Nest &grid, const VarSet &buffers) {
  const Facts known = enter(work, grid);
  std::vector<Polynomial> found;
  forEachStmt(grid.body, [&](const Stmt &stmt) {
    if (!found.empty() || !stmt.as<Store>() || !buffers.contains(targetOf(stmt)->variable)) return;
    const Polynomial offset = work.plan.unwrappedOffsetOf(targetOf(stmt), known);
    for (const Axis &axis : grid.axes) found.push_back(offset.coefficientOf(ir::ref(axis.index)).value_or(0));
    const auto moves = [&](const Polynomial &stride) {
      return Facts::isUniform(stride) && work.plan.onSample(stride).value_or(0) > 0;
    };
    if (!std::ranges::all_of(found, moves)) found.clear();
  });
  return found;
}

} // namespace

void spreadOverCells(Program &work, Nest &copy, const Nest &grid) {
  const Var to = *buffersWrittenIn(copy.body).begin();
  const VarSet read = buffersReadIn(copy.body);
  if (copy.axes.size() != 1 || read.size() != 1) return;
  const Var &from = *read.begin();
  Program trial = work;
  std::vector<Polynomial> strides = stridesIn(trial, grid, {to, from});
  const int size = sizeOf(to->type);
  const int64_t cellBytes = strides.empty() ? 0 : strides[0].asConstant().value_or(0);
  if (cellBytes == 0 || cellBytes % size != 0 || cellBytes / size > kMostMembers) return;
  if (cellBytes == size && grid.axes.size() == 1) return;
  strides.push_back(copy.axes[0].domain.end * size);

  Nest cells;
  Polynomial offset;
  for (size_t axis = 0; axis < grid.axes.size(); ++axis) {
    const Polynomial &stride = strides[axis], &outer = strides[axis + 1];
    // The grid's own length, where that fits, lets the loads that wrap round it be seen to.
    Polynomial length = grid.axes[axis].domain.end + grid.axes[axis].domain.begin;
    if (trial.plan.onSample(length * stride - outer) != 0)
      length = trial.plan.define(concat("copied_", "xyz"[axis]), hostExpr(outer) / hostExpr(stride));
    if (!trial.plan.require(eq(hostExpr(length * stride), hostExpr(outer)), kWholeRows) ||
        !trial.plan.requireNonNegative(length - 1, kWholeRows) ||
        !trial.plan.requireNonNegative(kLongestAxis - length, kWholeRows))
      return;
    const Var index = makeLocal(grid.axes[axis].index->name, Type::I32);
    cells.axes.push_back(Axis::over(index, {0, length, {0}, {length}}));
    offset = offset + Polynomial::of(index) * stride;
  }
  const int unit = offset.content() % size == 0 ? size : 1;
  if (unit != size && std::ranges::any_of(strides, [&](const Polynomial &stride) {
        return !trial.plan.require(eq(hostExpr(stride) % size, 0), kWholeRows);
      }))
    return;
  for (int64_t member = 0; member < cellBytes; member += size) {
    const Expr index = Facts::toWideExpr((offset + member).quotient(unit));
    cells.body.push_back(Stmt{Store{load(to->type, to, index, unit), load(to->type, from, index, unit)}});
  }
  work = std::move(trial);
  copy = std::move(cells);
}

} // namespace warpsmith::rewrite
