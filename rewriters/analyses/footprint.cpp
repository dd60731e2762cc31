#include "rewriters/analyses/footprint.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kLargestSweptWindowBytes = 4096;
/// Each is a test in the code that fills a tile.
constexpr size_t kMostBoxes = 8;

bool readsCorners(const Window &window, const CellBox &box) {
  for (unsigned corner = 0; corner < 1U << box.low.size(); ++corner) {
    Cell cell = box.low;
    for (size_t level = 0; level < cell.size(); ++level)
      if ((corner >> level & 1) != 0) cell[level] = box.high[level];
    if (!window.cells.contains(cell)) return false;
  }
  return true;
}

CellBox around(CellBox box, const CellBox &other) {
  for (size_t level = 0; level < box.low.size(); ++level) {
    box.low[level] = std::min(box.low[level], other.low[level]);
    box.high[level] = std::max(box.high[level], other.high[level]);
  }
  return box;
}

bool findBoxes(Footprint &footprint, const Facts &known) {
  const Window &window = footprint.window;
  for (const Window::Member &member : window.members) {
    CellBox box;
    for (const Polynomial &coordinate : member.cell) {
      const facts::Interval range = known.rangeOf(coordinate);
      box.low.push_back(static_cast<int64_t>(range.low));
      box.high.push_back(static_cast<int64_t>(range.high));
    }
    if (!readsCorners(window, box)) return false;
    footprint.bounds = footprint.boxes.empty() ? box : around(footprint.bounds, box);
    const auto joins = [&](const CellBox &other) { return readsCorners(window, around(other, box)); };
    if (const auto found = std::ranges::find_if(footprint.boxes, joins); found != footprint.boxes.end())
      *found = around(*found, box);
    else
      footprint.boxes.push_back(box);
  }
  if (readsCorners(window, footprint.bounds)) footprint.boxes = {footprint.bounds};
  return footprint.boxes.size() <= kMostBoxes;
}

bool findSweeps(Footprint &footprint, VarSet common, const Program &program, const Facts &known) {
  Polynomial rest = footprint.window.anchor;
  for (size_t position = 0; position < program.nest.axes.size(); ++position) {
    const Axis &axis = program.nest.axes[position];
    if (!axis.team) common.insert(axis.origin);
    if (!axis.team || !rest.hasAtom(ref(axis.origin))) continue;
    const auto step = rest.coefficientOf(ref(axis.origin));
    const auto move = step ? footprint.window.locate(*step) : std::nullopt;
    if (!move || std::ranges::count(*move, 0) + 1 != std::ssize(*move) || std::ranges::min(*move) < 0) return false;
    const auto level = static_cast<size_t>(std::ranges::max_element(*move) - move->begin());
    const Sweep &sweep = footprint.sweeps.emplace_back(Sweep{position, level, (*move)[level] * axis.tile});
    footprint.bounds.high[level] += sweep.cells * (axis.team->threads - 1);
    rest = rest.replaced(ref(axis.origin), 0);
  }
  return std::ranges::all_of(rest.atoms(), [&](const Expr &atom) { return followsFrom(common, atom, known); });
}

} // namespace

bool Footprint::isTransposed(const Program &program) const {
  const auto first = std::ranges::find_if(program.nest.axes, [](const Axis &axis) { return axis.team.has_value(); });
  return !sweeps.empty() && &program.nest.axes[sweeps[0].axis] == &*first && sweeps[0].level > 0;
}

std::vector<Footprint> footprintsOf(Block &block, bool writes, const VarSet &common, const Program &program,
                                    const Facts &known) {
  std::vector<Footprint> footprints;
  for (const Access &access : accessesOverAllTrips(block, program, known)) {
    if (!access.isRegular || access.writes != writes || access.buffer()->storage != Storage::Buffer) continue;
    const auto takes = [&](Footprint &other) {
      return other.buffer == access.buffer() && other.window.include(access, 0);
    };
    if (const auto found = std::ranges::find_if(footprints, takes); found != footprints.end())
      found->accesses.push_back(access);
    else if (auto window = Window::around(access, 0, known, kLargestSweptWindowBytes))
      footprints.push_back({access.buffer(), std::move(*window), {access}});
  }
  std::vector<Footprint> swept;
  for (Footprint &footprint : footprints)
    if (findBoxes(footprint, known) && findSweeps(footprint, common, program, known))
      swept.push_back(std::move(footprint));
  return swept;
}

} // namespace warpsmith::rewrite
