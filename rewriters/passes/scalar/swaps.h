// Between these two, a loop around atomicCAS is one atomic, which ties no threads together and can be gathered.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void closeSwapLoops(Program &program);
void openSwapLoops(Program &program);

} // namespace warpsmith::rewrite
