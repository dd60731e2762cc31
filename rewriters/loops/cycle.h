// Finds how a loop goes round, from the launches that it was seen to make. That only suggests a kernel: the output
// compares each launch with what the kernel was made for.
#pragma once

#include "rewriters/program/chain.h"

namespace warpsmith::rewrite {

struct Step {
  static constexpr size_t kCopy = SIZE_MAX;

  /// Its position in SourceFile::kernels, or kCopy.
  size_t kernel = 0;
  /// In a cycle, the sample's `changing` has the numbers that differ from one round to the next.
  Stage stage;
};

/// The kernel that a queued copy of such elements counts as. Its parameters are `to`, `from` and `count`.
const ir::Kernel &copyingKernel(ir::Type element);
/// The geometry that it counts as having, which covers any copy.
inline constexpr uint32_t kCopyingBlock = 256, kCopyingGrid = 0x7fff00;

/// The copy from one of the launch's pointers to another, if it takes all that both allocations have room for.
std::optional<Step> copyBehind(const Step &launch, int toArgument, int fromArgument);

/// Launches that repeat with the same grids and pointers. With two buffers that change places, that is two trips.
using Cycle = std::vector<Step>;

/// The step's parameters that choose among two or three grids, as in `grids[current * n + i]`, and that another step of
/// the cycle gives its kernel otherwise.
ir::VarSet turnsOf(const Step &step, const Cycle &cycle);

/// The one that covers the most of any run of consecutive launches; empty if nothing repeats.
Cycle findCycle(const std::vector<std::vector<Step>> &runs);

} // namespace warpsmith::rewrite
