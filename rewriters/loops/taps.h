// Turns a sweep's loads from fields into values of nearby cells, through tests, clamps, mirrors and wraps.
#pragma once

#include "rewriters/loops/lattice.h"

namespace warpsmith::rewrite {

/// Cells of a field that a load or a store reaches.
struct Reached {
  size_t field;
  Lattice::Box box;
  /// Whether it reaches all of them, whatever the data. Otherwise the box is only a bound.
  bool isCertain;
  /// Along each axis, whether it may leave the lattice.
  std::array<bool, Lattice::kAxes> leaves{};
};

/// The tap at this many bytes from a cell of the field.
std::optional<Lattice::Tap> tapAt(const Lattice::Field &field, const Polynomial &bytes);

/// The variable that stands for a cell of a field in the sweep's body.
ir::Var variableOf(const Lattice &lattice, Lattice::Sweep &sweep, size_t field, const Lattice::Tap &tap);

/// `nest` is the sweep's, as it was. Sets the lattice's `wraps` where a load does. Throws Refusal.
std::vector<Reached> replaceLoadsByTaps(Program &work, const Nest &nest, Lattice &lattice, Lattice::Sweep &sweep);

} // namespace warpsmith::rewrite
