// Finds device pointers by their values, since a running program has no types to go by.
#pragma once

#include "runtime/capture/manifest.h"

namespace warpsmith::runtime {

/// Fills in the arguments' pointers and the allocations that they reach, or why the launch cannot be replayed.
void findArgumentPointers(CapturedLaunch &launch);

/// Adds the module's variables and what they point into. The GPU must be idle.
void addVariables(CapturedLaunch &launch, std::vector<Allocation> variables);

/// Whether an allocation starts like a table of pointers or a struct with some. The GPU must be idle.
bool holdsPointers(const Allocation &allocation);

} // namespace warpsmith::runtime
