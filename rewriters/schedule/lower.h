// The order of the passes.
#pragma once

#include "rewriters/passes/program.h"

namespace warpsmith::rewrite {

/// The rewrites that only a loop nest can have.
inline constexpr std::array kNestRewrites{Rewrite::Coalesce, Rewrite::SplitBorder,    Rewrite::Lut,
                                          Rewrite::Coarsen,  Rewrite::ParallelReduce, Rewrite::Tile,
                                          Rewrite::Simd,     Rewrite::Privatize,      Rewrite::BlockSize};

/// Runs the passes that the program's schedule asks for, up to the choice of a launch.
void runPasses(Program &program);

} // namespace warpsmith::rewrite
