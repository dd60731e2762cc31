// Runs a whole launch of a kernel's IR on the host, so that a variant can be held against its original.
#pragma once

#include "rewriters/pipeline/variant.h"

namespace warpsmith::rewrite::test {

struct Allocation {
  std::vector<uint8_t> bytes;
  /// The offsets that were accessed lie in [low, high).
  int64_t low = INT64_MAX;
  int64_t high = 0;
};

/// By address.
using Memory = std::map<uint64_t, Allocation>;

/// The sample's allocations, with small numbers of each buffer's type, whose float sums are exact.
Memory randomMemory(const ir::Kernel &kernel, const ir::Sample &sample);

using Textures = ir::VarMap<ConcreteTexture>;

/// Throws at an access that is out of bounds or misaligned, and at a value that is undefined. All of a block's threads
/// must reach each barrier.
void run(const ir::Kernel &kernel, const ir::Sample &sample, Memory &memory, const Textures &textures = {});

} // namespace warpsmith::rewrite::test
