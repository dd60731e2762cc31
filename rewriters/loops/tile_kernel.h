// The kernel that takes a lattice through several cycles. A block keeps a tile of cells in registers, a patch for each
// thread. The tiles overlap by what the cycles spoil at their edges.
#pragma once

#include "rewriters/loops/tile_shape.h"

namespace warpsmith::rewrite {

/// A thread has a bit of one word for each.
inline constexpr int kMostOwnCells = 32;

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

/// Throws Refusal if the grid wraps within a thread's cells.
TileKernel makeTileKernel(Program &work, const Lattice &lattice, const TileShape &shape, const PassVariables &pass);

} // namespace warpsmith::rewrite
