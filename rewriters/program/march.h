// One kernel for several steps of a stencil. A block marches through overlapping tiles along the slowest side, and each
// step trails the one before it by a plane or two, in registers. Overlaps are computed twice, so it loses where memory
// is not the bound.
#pragma once

#include "rewriters/program/stencil.h"

namespace warpsmith::rewrite {

/// Shapes that are worth timing, the likeliest first. None takes more than `mostSteps` steps.
std::vector<March> likelyMarches(const Program &work, const Stencil &stencil, int mostSteps, const Chip &chip);

/// Throws Refusal if the shape does not suit the stencil.
GeneratedLaunch generateMarch(Program &work, const Stencil &stencil, const March &march,
                              const std::set<std::string> &macros);

} // namespace warpsmith::rewrite
