// persist, for steps on pairs of cells. Consecutive steps whose bits are few split the cells into tiles that have
// nothing to do with each other. A block keeps one in shared memory, and a thread takes its cells through several
// steps in registers.
#pragma once

#include "rewriters/loops/step_table.h"

namespace warpsmith::rewrite {

/// The samples are launches of one kernel. Throws Refusal.
BlockSteps keepButterfliesInBlocks(const std::vector<Step> &samples, const ChainOptions &options);

} // namespace warpsmith::rewrite
