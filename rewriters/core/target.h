// What the passes may assume of the chip.
#pragma once

#include <algorithm>
#include <cstdint>

namespace warpsmith::rewrite {

/// The defaults hold on every chip since sm_75, since one output serves all the architectures of its build.
struct Target {
  /// More shared memory takes an attribute, which a program sets on its own kernels only.
  int64_t sharedWithoutOptIn = 48 << 10;
  /// What a rewrite that fixes the block's shape may take of it.
  int64_t largestShared = 47 << 10;
  /// What other rewrites may take, which leaves room for several blocks on a multiprocessor.
  int64_t sharedBudget = 24 << 10;
  /// The file's 64 KiB of constant memory are also the user's and the other kernels'.
  int64_t constantBudget = 2 << 10;
  /// Along y and z.
  int64_t longestGridSide = 65535;

  struct {
    int64_t alignment = 512, pitchAlignment = 32;
    int64_t longestSide = 65000, longestPitch = 1 << 20, mostLinearTexels = 1 << 27;
  } texture;

  /// Only the budget grows with the chip, since the output has to be right on the others too.
  static Target withShared(int64_t perMultiprocessor) {
    constexpr int64_t kResidentBlocks = 4;
    Target target;
    target.sharedBudget = std::clamp(perMultiprocessor / kResidentBlocks, target.sharedBudget, target.largestShared);
    return target;
  }
};

} // namespace warpsmith::rewrite
