// The kernel that takes a lattice through several cycles. A block keeps a tile of cells in registers, a column of rows
// for each thread, and passes neighbours through shared memory. The tiles overlap by what the cycles spoil at their
// edges.
#pragma once

#include "rewriters/loops/lattice.h"

namespace warpsmith::rewrite {

struct TileShape {
  /// Of a block, along a row and down; and the rows that a thread has.
  std::array<int, 2> threads{};
  int rows = 1;

  int cells(size_t axis) const { return threads.at(axis) * (axis == 1 ? rows : 1); }
  bool operator==(const TileShape &) const = default;
};

/// What differs between the launches of that kernel. A launch cannot write where others of its blocks read, so the
/// live fields go back and forth between their buffers and scratch memory.
struct PassVariables {
  /// Ints: how many cycles it makes, and whether the program's buffers are to have all of their results.
  ir::Var cycles, isLast;
  /// Scratch memory, or null for the buffers.
  ir::Var from, to;
  /// The Local that counts the cycles.
  ir::Var cycle;
};

struct TileKernel {
  ir::Block body;
  int64_t sharedBytes = 0;
  /// Of one copy of the live fields.
  Polynomial scratchBytes;
  /// Estimates in a multiprocessor's clocks, for one tile: a cycle, and loading and storing it.
  int cycleCost = 0, transferCost = 0;
};

/// Throws Refusal if a thread has too few rows for the taps.
TileKernel makeTileKernel(Program &work, const Lattice &lattice, const TileShape &shape, const PassVariables &pass);

} // namespace warpsmith::rewrite
