// A cycle of launches as sweeps over one lattice of cells, each of which writes its own cell and reads those nearby.
#pragma once

#include "rewriters/program/stage_nest.h"

namespace warpsmith::rewrite {

struct Lattice {
  static constexpr size_t kAxes = 3;
  /// A distance in cells along a row, in rows and in planes.
  using Tap = std::array<int, kAxes>;
  using Point = std::array<Polynomial, kAxes>;

  /// A plane of cells is a box of one plane, and a line one of one row.
  struct Box {
    Point begin{0, 0, 0}, end{1, 1, 1};

    bool operator==(const Box &) const = default;
  };

  /// One value of each cell: an array, a member of an array of structs, or one plane of several.
  struct Field {
    ir::Var buffer;
    ir::Type type = ir::Type::Void;
    /// In bytes: the offset of cell 0, and the distances between cells, rows and planes; 0 for an axis that it lacks.
    Polynomial base;
    Point strides;
    /// No sweep changes a cell outside it.
    Box written;
    /// Whether the cycle may use the values that it had before.
    bool isLive = true;
    /// If cells outside `written` are read, offsets between which all can be.
    std::optional<std::pair<Polynomial, Polynomial>> hull;

    size_t rank() const { return strides[1] == 0 ? 1 : strides[2] == 0 ? 2 : 3; }
    Polynomial offsetOf(const Point &cell) const {
      return base + strides[0] * cell[0] + strides[1] * cell[1] + strides[2] * cell[2];
    }
  };

  struct Sweep {
    Box box;
    std::array<ir::Var, kAxes> index;
    /// It names no field's buffer, but reads the variables of `taps` and assigns those of its own cell.
    ir::Block body;
    std::map<std::pair<size_t, Tap>, ir::Var> taps;
    /// The fields that it may read and write, and those that it writes on every path.
    std::set<size_t> reads, writes, fills;
    /// Whether its launch has a single thread.
    bool isPoint = false;
  };

  std::vector<Field> fields;
  std::vector<Sweep> sweeps;
  /// Around all that is written.
  Box box;
  std::array<bool, kAxes> wraps{};
  /// The number of axes that it has.
  size_t rank = 1;
  /// For each axis, how many cells before and after its own a cell's values depend on after one cycle.
  std::array<std::array<int, 2>, kAxes> margins{};
};

/// One nest for each launch, over the chain's variables; one without axes is a single thread, and one with fewer than
/// the others sets their edges or faces. Throws Refusal if they are no lattice. The checks that it adds keep cells,
/// fields and buffers apart.
Lattice latticeOf(Program &work, const std::vector<Nest> &nests);

} // namespace warpsmith::rewrite
