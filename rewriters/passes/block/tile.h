// tile: a block loads what its threads read into shared memory, once and coalesced. In a long loop the next trip's
// tile is fetched while this one is used. It loses where the L1 cache already serves the reuse, as for most stencils.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void stageInSharedMemory(Program &program);

} // namespace warpsmith::rewrite
