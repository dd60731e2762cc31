// Runs two nests as one, each point doing the first's work and then the second's.
#pragma once

#include "rewriters/program/stage_nest.h"

namespace warpsmith::rewrite {

/// Throws Refusal unless each element that one writes and the other touches belongs to one point alone. Such values
/// then pass through registers. Different buffers are taken not to overlap.
Nest mergeNests(Program &work, Nest first, Nest second);

} // namespace warpsmith::rewrite
