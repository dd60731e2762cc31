// What a whole block reads of one buffer: a thread's window, swept along the block's axes.
#pragma once

#include "rewriters/analyses/window.h"

namespace warpsmith::rewrite {

/// Both corners are included.
struct CellBox {
  Cell low, high;

  bool operator==(const CellBox &) const = default;
};

/// How the window moves from one thread to the next along an axis.
struct Sweep {
  size_t axis;
  size_t level;
  int64_t cells;
};

struct Footprint {
  ir::Var buffer;
  Window window;
  /// One for each member of the window.
  std::vector<Access> accesses;
  /// In the order of the axes.
  std::vector<Sweep> sweeps;
  /// Boxes of the first thread's window whose corners it reads. All that lies between those is part of the buffer.
  std::vector<CellBox> boxes;
  /// Around the windows of a full block.
  CellBox bounds;

  /// Whether neighbours in a warp read different rows.
  bool isTransposed(const Program &program) const;
};

/// The windows that every point loads in `block`, or stores. The block's threads must agree on the counters in
/// `common`, and the program must have teams.
std::vector<Footprint> footprintsOf(ir::Block &block, bool writes, const ir::VarSet &common, const Program &program,
                                    const Facts &known);

} // namespace warpsmith::rewrite
