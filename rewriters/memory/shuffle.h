// shuffle: values pass between the lanes of a warp in registers, where they went through memory.
#pragma once

#include "rewriters/passes/program.h"

namespace warpsmith::rewrite {

/// A shared-memory tree is folded by one warp, in the same order. One that only feeds an atomic of its own operation
/// becomes an atomic in each thread, which makes the launch a loop nest for `privatize` to gather.
void shuffleTrees(Program &program);

/// A thread takes the ends of its window from its neighbours' wide loads. It loses where loads are not the limit.
void shuffleEdges(Program &program);

} // namespace warpsmith::rewrite
