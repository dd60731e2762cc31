// A cycle of launches as sweeps over one lattice of cells, each of which writes its own cell and reads those nearby.
#pragma once

#include "rewriters/program/stage_nest.h"

namespace warpsmith::rewrite {

struct Lattice {
  /// A distance in cells along a row, and in rows.
  using Tap = std::array<int, 2>;

  /// A line of cells is a box of one row.
  struct Box {
    std::array<Polynomial, 2> begin{0, 0}, end{1, 1};

    bool operator==(const Box &) const = default;
  };

  /// One value of each cell: an array, a member of an array of structs, or one plane of several.
  struct Field {
    ir::Var buffer;
    ir::Type type = ir::Type::Void;
    /// In bytes: the offset of cell (0, 0), and the distances between cells and between rows.
    Polynomial base;
    std::array<Polynomial, 2> strides;
    /// No sweep changes a cell outside it.
    Box written;
    /// Whether the cycle may use the values that it had before.
    bool isLive = true;
    /// If cells outside `written` are read, offsets between which all can be.
    std::optional<std::pair<Polynomial, Polynomial>> hull;

    Polynomial offsetOf(const Polynomial &x, const Polynomial &y) const {
      return base + strides[0] * x + strides[1] * y;
    }
  };

  struct Sweep {
    Box box;
    std::array<ir::Var, 2> index;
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
  std::array<bool, 2> wraps{};
  bool isLine = false;
  /// For each axis, how many cells before and after its own a cell's values depend on after one cycle.
  std::array<std::array<int, 2>, 2> margins{};
};

/// One nest for each launch, over the chain's variables; one without axes is a single thread, and a line among planes
/// sets their edges. Throws Refusal if they are no lattice. The checks that it adds keep cells, fields and buffers
/// apart.
Lattice latticeOf(Program &work, const std::vector<Nest> &nests);

} // namespace warpsmith::rewrite
