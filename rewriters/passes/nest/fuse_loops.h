// fuse-loops: merges a thread's neighbouring loops over one range, so that what the first stores or loads reaches the
// second in a register. The merged loop needs the registers of both.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void fuseLoops(Program &program);

} // namespace warpsmith::rewrite
