// tile, for computed values: where neighbouring points apply one function to the same elements, such as a luminance or
// a logarithm inside a window, a block computes it once for each element, into shared memory.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

struct ValueTiles {
  /// What all of a block's threads run, before a barrier.
  ir::Block fills;
  std::vector<std::string> notes;
};

/// Points the block's values at new tiles. The threads agree on `common`. `copy` is an int that is below `copies`.
ValueTiles stageValues(ir::Block &block, const ir::VarSet &common, const ir::Expr &copy, int copies, Program &program,
                       const Facts &known);

} // namespace warpsmith::rewrite
