// Threads of a block that meet in shared memory with nothing to order them.
#pragma once

#include "analysis/ir/evaluate.h"
#include "analysis/ir/stmt.h"

namespace warpsmith::model {

/// Traces some warps of the launch's first block. Code that takes a warp to run in lockstep has such a race.
std::optional<Reason> findSharedRace(const ir::Kernel &kernel, const ir::Sample &sample);

} // namespace warpsmith::model
