// How a block's threads share out a tile of a lattice's cells, and loops over a thread's part.
#pragma once

#include "rewriters/loops/lattice.h"
#include "rewriters/program/int_expr.h"

namespace warpsmith::rewrite {

struct TileShape {
  /// Along each axis: a block's threads, and the cells that a thread has.
  std::array<int, Lattice::kAxes> threads{1, 1, 1}, own{1, 1, 1};

  int cells(size_t axis) const { return threads.at(axis) * own.at(axis); }
  int threadCount() const { return threads[0] * threads[1] * threads[2]; }
  int ownCount() const { return own[0] * own[1] * own[2]; }
  bool operator==(const TileShape &) const = default;
};

/// A box of cells, counted from a thread's first.
struct Patch {
  std::array<int, Lattice::kAxes> begin{}, end{};

  int side(size_t axis) const { return end.at(axis) - begin.at(axis); }
  int count() const { return side(0) * side(1) * side(2); }
  /// In an array of the patch's cells.
  Polynomial numberOf(const Lattice::Point &cell) const;
  /// Unrolled loops, with none for a side of one cell.
  ir::Block forEach(const std::function<ir::Block(const Lattice::Point &)> &body) const;
  /// The least patch that holds both.
  Patch around(const Patch &other) const;
};

/// For sums of counters and ranks, which an int holds.
inline ir::Expr asSmall(const Polynomial &value) { return Int::sumOf(value).expr; }

} // namespace warpsmith::rewrite
