// fuse-kernels, for a loop that launches one stencil again and again while it swaps two buffers.
//
// An odd number of steps leads from one buffer to the other, so one kernel can take them with no third buffer. It
// leaves the source as it was, where the last step but one would have written it. That is hidden by the next step,
// which overwrites the same elements, so steps are only joined once a further one has been asked for.
#pragma once

#include "rewriters/program/chain.h"

namespace warpsmith::rewrite {

/// The shapes that are worth timing, the likeliest first, or why there are none. `stage` is the loop's first launch.
std::variant<std::vector<March>, Reason> marchesFor(const frontend::LaunchSequence &loop, const Stage &stage,
                                                    const ChainOptions &options, int mostSteps, const Chip &chip);

/// A chain of that one stage, whose launch takes `march.steps` steps.
Chaining makeSteps(const frontend::LaunchSequence &loop, const Stage &stage, const March &march,
                   const ChainOptions &options);

} // namespace warpsmith::rewrite
