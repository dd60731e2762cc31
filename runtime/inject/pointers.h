// Finds device pointers by their values, since a running program has no types to go by.
#pragma once

#include "runtime/capture/manifest.h"

namespace warpsmith::runtime {

/// Fills in the arguments' pointers and the allocations that they reach, or why the launch cannot be replayed.
void findArgumentPointers(CapturedLaunch &launch);

/// Adds the allocation that holds a device address. False if there is none.
bool addAllocationAt(CapturedLaunch &launch, std::uint64_t address);

/// Adds the module's variables, and all that pointers in those and in the buffers lead to. The GPU must be idle. Throws
/// Error if that is too much.
void addReachable(CapturedLaunch &launch, std::vector<Allocation> variables);

/// The first 8-byte words at a device address, of which `bytes` may be read.
std::vector<std::uint64_t> wordsAt(std::uint64_t address, std::uint64_t bytes);

} // namespace warpsmith::runtime
