#include "rewriters/analyses/filling.h"

#include "rewriters/core/simplify_expr.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Narrows each index to the values at which the conditions can hold. False if there are none.
bool narrowIndices(Filling &filling, const Facts &known) {
  Circumstances made(known);
  for (const Expr &condition : filling.conditions) made = made.with(condition);
  const Prover prover = made.prover();
  for (const Polynomial &slack : prover.slacks()) {
    for (auto &[index, range] : filling.indices) {
      const int64_t slope = slack.coefficientOf(ref(index)).value_or(0).asConstant().value_or(0);
      if (slope == 0) continue;
      const facts::Wide most = known.rangeOf(slack.replaced(ref(index), 0)).high;
      if (slope < 0) range.high = std::min(range.high, most < 0 ? -1 : most / -slope);
      if (slope > 0) range.low = std::max(range.low, (slope - 1 - most) / slope);
      if (range.low > range.high) return false;
    }
  }
  return true;
}

/// The first sum that the offset divides into rows, and their length.
std::pair<Expr, int64_t> rowsIn(const Polynomial &offset) {
  for (const Expr &atom : offset.atoms())
    if (const Expr divisor = divisorOf(atom); divisor && integerValue(divisor) > 1)
      return {atom->operands[0], *integerValue(divisor)};
  return {};
}

} // namespace

Facts FillingAnalysis::factsFor(const Filling &filling) const {
  facts::Context context = context_;
  for (const auto &[index, range] : filling.indices) context.axes[index] = {.range = range};
  return {body_, context};
}

/// Replaces the indices in `sum` by one that counts through it, or given a length by a row and a column.
bool FillingAnalysis::recode(Filling &filling, const Expr &sum, int64_t rowLength) {
  const Polynomial value = factsFor(filling).valueOf(sum);
  VarMap<facts::Interval> parts = filling.indices;
  std::erase_if(parts, [&](const auto &entry) { return !value.mentions({entry.first}); });
  const std::optional<CellLayout> layout = CellLayout::of(value, parts);
  if (!layout || layout->digits.empty() || (rowLength > 0 && layout->base.asConstant().value_or(-1) < 0)) return false;

  std::array<Var, 3> &indices = newIndices_[sum];
  if (!indices[0]) std::ranges::generate(indices, [] { return makeLocal("index", Type::I32); });
  const auto &[whole, row, column] = indices;
  Polynomial recoded = layout->base + Polynomial::of(whole);
  if (rowLength > 0) {
    const int64_t first = layout->base.constantTerm();
    filling.indices[row] = {first / rowLength, (first + layout->span()) / rowLength};
    filling.indices[column] = {0, rowLength - 1};
    recoded = Polynomial::of(row) * rowLength + Polynomial::of(column);
  } else {
    filling.indices[whole] = {0, layout->span()};
  }
  for (const auto &[part, range] : parts) filling.indices.erase(part);

  const Facts known = factsFor(filling);
  const Circumstances anywhere(known);
  const CellLayout::Solution solution = layout->solve(recoded, known, anywhere.prover());
  const auto update = [&](Expr &expr) { expr = expr ? anywhere.fold(solution.appliedTo(expr, known)) : nullptr; };
  std::ranges::for_each(filling.conditions, update);
  std::ranges::for_each(filling.counters, update);
  update(filling.target);
  update(filling.value);
  const std::vector<Expr> tests = solution.tests(known);
  filling.conditions.insert(filling.conditions.begin(), tests.begin(), tests.end());
  return true;
}

bool FillingAnalysis::describe(Filling filling, StagedCells &cells) {
  // A loop's last trip may reach into the next row, where its counter does not. Rows may be padded or turned.
  for (size_t attempt = 0;; ++attempt) {
    if (!narrowIndices(filling, factsFor(filling))) return false;
    const Polynomial offset = sharedOffsetOf(filling.target, factsFor(filling));
    if ((cells.layout = CellLayout::of(offset, filling.indices))) break;
    const auto [sum, rowLength] = rowsIn(offset);
    if (attempt < filling.counters.size())
      recode(filling, Expr(filling.counters[attempt]), 0);
    else if (attempt > filling.counters.size() || !sum || !recode(filling, sum, rowLength))
      return true;
  }
  cells.conditions = filling.conditions;
  cells.value = filling.value;
  // Several threads may store to a cell, as long as they do the same.
  const auto differs = [&](const Expr &part) { return part && mentions(part, cells.layout->repeated); };
  if (differs(cells.value) || std::ranges::any_of(cells.conditions, differs)) cells.layout.reset();
  return true;
}

} // namespace warpsmith::rewrite
