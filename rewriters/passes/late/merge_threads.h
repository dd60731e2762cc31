// merge-threads: each thread of a smaller block does the work of several, phase by phase.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void mergeThreads(Program &program);

} // namespace warpsmith::rewrite
