// persist, for steps that each fill one more line of a table from the few lines before: its rows, or the diagonals of
// a wavefront. A block takes a stretch of the line through many steps, and keeps the last lines in shared memory.
// Stretches overlap by what the steps need of their neighbours, so blocks never wait for each other.
#pragma once

#include "rewriters/loops/step_table.h"

namespace warpsmith::rewrite {

/// The samples are two or more launches of one kernel. Throws Refusal.
BlockSteps keepRecurrenceInBlocks(const std::vector<Step> &samples, const ChainOptions &options);

} // namespace warpsmith::rewrite
