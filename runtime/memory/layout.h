// Places a launch's allocations in one block of memory, so that a single copy restores them all.
#pragma once

#include "runtime/replay/requests.h"

namespace warpsmith::runtime {

/// The place in the block of an allocation or of a buffer that is cut from it, or a guard band beside those.
struct Region {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  /// Which one, counted in the order of their addresses.
  size_t allocation = 0;
  bool isGuard = false;
};

/// Keeps each address modulo `alignment`, and keeps allocations that touched touching, since a pointer to the end of
/// one is also a pointer to the start of the next.
class Layout {
public:
  static constexpr std::uint64_t alignment = 4096;

  /// Throws Error if allocations overlap.
  explicit Layout(std::vector<Allocation> allocations);

  std::uint64_t size() const { return size_; }
  /// They cover the block, in order.
  const std::vector<Region> &regions() const { return regions_; }
  const Allocation &allocationOf(const Region &region) const { return launch_.allocations[region.allocation]; }

  /// The region that a captured address points into or just past. Throws Error if there is none.
  const Region &regionAt(std::uint64_t address) const;
  std::uint64_t offsetOf(std::uint64_t address) const;
  /// Where a region starts, counted from the start of its allocation.
  std::int64_t startInAllocation(const Region &region) const;

  /// For each region, what holds for all the uses that fall in it.
  std::vector<BufferUse> usesByRegion(const std::vector<BufferUse> &uses) const;

private:
  void append(std::uint64_t size, size_t allocation, bool isGuard);

  CapturedLaunch launch_;
  std::vector<Region> regions_;
  /// For each allocation, the index of its first region.
  std::vector<size_t> homes_;
  std::uint64_t size_ = 0;
};

} // namespace warpsmith::runtime
