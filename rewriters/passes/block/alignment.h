// How wide the accesses to a window can be, and the preconditions on addresses and row lengths that this takes.
#pragma once

#include "rewriters/analyses/window.h"

namespace warpsmith::rewrite {

struct Alignment {
  /// A power of two, in bytes.
  int width;
  /// The address of column 0 of every row, modulo `width`.
  int residue;
};

/// The widest alignment up to `widest` that the sample has. It may choose where the tiles of an axis start, so that
/// the window's first column is aligned; axes whose phase is settled keep theirs.
Alignment align(Program &program, const ir::Var &buffer, const Window &window, int widest);

} // namespace warpsmith::rewrite
