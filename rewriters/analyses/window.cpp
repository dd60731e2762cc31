#include "rewriters/analyses/window.h"

#include <algorithm>
#include <cmath>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// A constant step of more bytes than this leads to another row.
constexpr int64_t kLongestColumnStep = 128;
constexpr int64_t kMostRows = 64;
constexpr int64_t kWidestReach = 512;

/// The offset with the counters of the unrolled loops at zero.
std::optional<Polynomial> anchorOf(const Access &access) {
  Polynomial anchor = access.offset;
  VarSet counters;
  for (const Repeat &repeat : access.repeats) {
    anchor = anchor.replaced(ref(repeat.counter), 0);
    counters.insert(repeat.counter);
  }
  return anchor.mentions(counters) ? std::nullopt : std::optional(anchor);
}

std::pair<size_t, int64_t> magnitudeOf(const Polynomial &stride) {
  const auto &[monomial, coefficient] = *stride.terms().begin();
  return {monomial.size(), coefficient};
}

} // namespace

std::optional<Cell> cellAt(Polynomial distance, std::span<const Polynomial> strides) {
  Cell cell(strides.size() + 1);
  for (size_t level = strides.size(); level-- > 0;) {
    const Polynomial &stride = strides[level];
    int64_t &rows = cell[level + 1];
    if (const auto bytes = stride.asConstant())
      rows = std::llround(static_cast<double>(distance.constantTerm()) / static_cast<double>(*bytes));
    else
      rows = distance.quotient(stride).constantTerm();
    if (std::abs(rows) > kMostRows) return std::nullopt;
    distance = distance - stride * rows;
  }
  if (!distance.asConstant()) return std::nullopt;
  cell[0] = distance.constantTerm();
  return cell;
}

std::optional<Cell> Window::locate(const Polynomial &distance) const {
  std::optional<Cell> cell = cellAt(distance, strides);
  if (!cell || std::abs(cell->front()) > kWidestReach || cell->front() % sizeOf(type) != 0) return std::nullopt;
  cell->front() /= sizeOf(type);
  return cell;
}

Polynomial Window::offsetOf(const std::vector<Polynomial> &cell) const {
  Polynomial offset = anchor + cell[0] * sizeOf(type);
  for (size_t level = 0; level < strides.size(); ++level) offset = offset + cell[level + 1] * strides[level];
  return offset;
}

std::optional<Window> Window::around(const Access &access, size_t number, const Facts &known, int64_t mostBytes) {
  const auto anchor = anchorOf(access);
  const std::vector<Expr> atoms = access.offset.atoms();
  if (!anchor || !std::ranges::all_of(atoms, [&](const Expr &atom) { return known.isStable(atom); }))
    return std::nullopt;

  // Whatever a counter or an axis is multiplied by may be a row's length.
  std::vector<Polynomial> candidates;
  for (const Expr &atom : atoms) {
    Polynomial step = access.offset.coefficientOf(atom).value_or(0);
    if (Facts::isUniform(atom) || step == 0 || !Facts::isUniform(step)) continue;
    if (magnitudeOf(step).second < 0) step = -step;
    if (step.asConstant().value_or(INT32_MAX) > kLongestColumnStep) candidates.push_back(step);
  }
  std::ranges::sort(candidates, {}, magnitudeOf);
  Window window;
  window.mostBytes_ = mostBytes;
  window.anchor = *anchor;
  window.type = access.node->type;
  for (const Polynomial &step : candidates) {
    const auto cell = window.locate(step);
    if (!cell || std::abs(cell->front()) * sizeOf(window.type) > kLongestColumnStep) window.strides.push_back(step);
  }
  return window.include(access, number) ? std::optional(std::move(window)) : std::nullopt;
}

bool Window::includeWithin(const Access &access, size_t number) {
  std::map<Cell, std::pair<int64_t, int64_t>> rows;
  for (const Cell &cell : cells)
    rows.try_emplace(Cell(cell.begin() + 1, cell.end()), cell[0], cell[0]).first->second.second = cell[0];
  Window wider = *this;
  const auto isWithin = [&](const Cell &cell) {
    const auto row = rows.find(Cell(cell.begin() + 1, cell.end()));
    return row != rows.end() && cell[0] >= row->second.first && cell[0] <= row->second.second;
  };
  if (!wider.include(access, number) || !std::ranges::all_of(wider.cells, isWithin)) return false;
  *this = std::move(wider);
  return true;
}

bool Window::include(const Access &access, size_t number) {
  const auto start = anchorOf(access);
  const auto origin = start && access.node->type == type ? locate(*start - anchor) : std::nullopt;
  if (!origin) return false;
  Member member{number, {origin->begin(), origin->end()}};
  std::set<Cell> reached{*origin};
  for (const Repeat &repeat : access.repeats) {
    const auto step = access.offset.coefficientOf(ref(repeat.counter));
    const auto move = step ? locate(*step) : std::nullopt;
    if (!move || std::ssize(reached) * sizeOf(type) > mostBytes_) return false;
    std::set<Cell> moved;
    for (int64_t trip = 0; trip < repeat.trips; ++trip) {
      for (Cell cell : reached) {
        for (size_t level = 0; level < cell.size(); ++level)
          cell[level] += (*move)[level] * (repeat.first + trip * repeat.step);
        moved.insert(std::move(cell));
      }
    }
    reached = std::move(moved);
    for (size_t level = 0; level < move->size(); ++level)
      member.cell[level] = member.cell[level] + Polynomial::of(repeat.counter) * (*move)[level];
  }
  reached.insert(cells.begin(), cells.end());
  if (std::ssize(reached) * sizeOf(type) > mostBytes_) return false;
  cells = std::move(reached);
  members.push_back(std::move(member));
  return true;
}

} // namespace warpsmith::rewrite
