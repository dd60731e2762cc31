#include "rewriters/loops/tile_shape.h"

namespace warpsmith::rewrite {

using namespace ir;

Polynomial Patch::numberOf(const Lattice::Point &cell) const {
  Polynomial number;
  for (size_t axis = Lattice::kAxes; axis-- > 0;) number = number * side(axis) + cell.at(axis) - begin.at(axis);
  return number;
}

Block Patch::forEach(const std::function<Block(const Lattice::Point &)> &body) const {
  constexpr std::array kNames{"column", "row", "plane"};
  std::array<Var, Lattice::kAxes> counters;
  Lattice::Point cell;
  for (size_t axis = 0; axis < Lattice::kAxes; ++axis) {
    if (side(axis) > 1) counters.at(axis) = makeLocal(kNames.at(axis), Type::I32);
    cell.at(axis) = (counters.at(axis) ? Polynomial::of(counters.at(axis)) : 0) + begin.at(axis);
  }
  Block code = body(cell);
  for (size_t axis = 0; axis < Lattice::kAxes; ++axis)
    if (counters.at(axis)) code = {Stmt{countedLoop(counters.at(axis), side(axis), std::move(code))}};
  return code;
}

Patch Patch::around(const Patch &other) const {
  Patch both;
  for (size_t axis = 0; axis < Lattice::kAxes; ++axis) {
    both.begin.at(axis) = std::min(begin.at(axis), other.begin.at(axis));
    both.end.at(axis) = std::max(end.at(axis), other.end.at(axis));
  }
  return both;
}

} // namespace warpsmith::rewrite
