// Finds how a loop goes round, from the launches that it was seen to make. That only suggests a kernel: the output
// compares each launch with what the kernel was made for.
#pragma once

#include "rewriters/program/chain.h"

namespace warpsmith::rewrite {

struct Step {
  /// Its position in SourceFile::kernels.
  size_t kernel = 0;
  /// In a cycle, the sample's `changing` has the numbers that differ from one round to the next.
  Stage stage;
};

/// Launches that repeat with the same grids and pointers. With two buffers that change places, that is two trips.
using Cycle = std::vector<Step>;

/// The one that covers the most of any run of consecutive launches; empty if nothing repeats.
Cycle findCycle(const std::vector<std::vector<Step>> &runs);

} // namespace warpsmith::rewrite
