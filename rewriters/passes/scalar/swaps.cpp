#include "rewriters/passes/scalar/swaps.h"

#include "analysis/structure/swap_loops.h"

namespace warpsmith::rewrite {

void closeSwapLoops(Program &program) { structure::closeSwapLoops(program.nest.body); }

void openSwapLoops(Program &program) {
  structure::openSwapLoops(program.nest.body);
  structure::openSwapLoops(program.nest.epilogue);
  if (program.nest.border) structure::openSwapLoops(*program.nest.border);
}

} // namespace warpsmith::rewrite
