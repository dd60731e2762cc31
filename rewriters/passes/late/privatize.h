// privatize: atomics on one address accumulate in a register and then across the warp, and atomics on a small array in
// a copy in shared memory. Only the totals reach global memory. It loses where updates are rare, since every block
// pays for clearing and flushing its copy.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void privatize(Program &program);

} // namespace warpsmith::rewrite
