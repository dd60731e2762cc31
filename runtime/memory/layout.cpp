#include "runtime/memory/layout.h"

#include "runtime/memory/values.h"
#include "support/error.h"
#include "support/text.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace warpsmith::runtime {
namespace {

/// Wide enough for several rows of an image. A variable runs from its module, where a band here would see nothing.
std::uint64_t guardFor(const Allocation &allocation) { return allocation.symbol.empty() ? 256 << 10 : 256; }

BufferUse merge(const BufferUse &first, const BufferUse &second) {
  return {first.address,
          first.element == second.element ? first.element : Element::Opaque,
          first.scramble && second.scramble,
          first.writeOnly && second.writeOnly,
          first.floatAtomics || second.floatAtomics,
          first.fromFloats || second.fromFloats,
          first.unobserved && second.unobserved};
}

} // namespace

Layout::Layout(std::vector<Allocation> allocations) : launch_{.allocations = std::move(allocations)} {
  std::vector<Allocation> &sorted = launch_.allocations;
  std::ranges::sort(sorted, {}, [](const Allocation &each) { return std::pair(each.address, each.size); });
  for (size_t index = 0; index < sorted.size(); ++index) {
    const Allocation &allocation = sorted[index];
    const std::uint64_t previousEnd = index > 0 ? sorted[index - 1].address + sorted[index - 1].size : 0;
    if (allocation.address < previousEnd) throw Error("two captured allocations overlap");
    if (index == 0 || allocation.address > previousEnd) {
      const std::uint64_t guard = guardFor(allocation);
      append(guard + (allocation.address - size_ - guard) % alignment, index, true);
    }
    homes_.push_back(regions_.size());
    std::uint64_t start = allocation.address;
    for (const std::uint64_t cut : allocation.cuts) append(cut - std::exchange(start, cut), index, false);
    append(allocation.address + allocation.size - start, index, false);
    if (index + 1 == sorted.size() || sorted[index + 1].address > allocation.address + allocation.size)
      append(guardFor(allocation), index, true);
  }
}

void Layout::append(std::uint64_t size, size_t allocation, bool isGuard) {
  regions_.push_back({size_, size, allocation, isGuard});
  size_ += size;
}

const Region &Layout::regionAt(std::uint64_t address) const {
  const Allocation *allocation = launch_.allocationAt(address);
  if (allocation == nullptr) throw Error(concat("0x", std::hex, address, " is in no captured allocation"));
  const auto piece = std::ranges::upper_bound(allocation->cuts, address) - allocation->cuts.begin();
  return regions_[homes_[allocation - launch_.allocations.data()] + piece];
}

std::uint64_t Layout::offsetOf(std::uint64_t address) const {
  const Region &region = regionAt(address);
  return region.offset - startInAllocation(region) + (address - allocationOf(region).address);
}

std::int64_t Layout::startInAllocation(const Region &region) const {
  return static_cast<std::int64_t>(region.offset - regions_[homes_[region.allocation]].offset);
}

std::vector<BufferUse> Layout::usesByRegion(const std::vector<BufferUse> &uses) const {
  std::vector<std::optional<BufferUse>> merged(regions_.size());
  for (const BufferUse &use : uses) {
    if (launch_.allocationAt(use.address) == nullptr) continue; // A null pointer.
    std::optional<BufferUse> &slot = merged[&regionAt(use.address) - regions_.data()];
    slot = slot ? merge(*slot, use) : use;
  }
  std::vector<BufferUse> result;
  for (const Region &region : regions_) {
    BufferUse use = merged[result.size()].value_or(BufferUse{});
    const bool wholeElements = (region.offset | region.size) % sizeOf(use.element) == 0;
    const auto isInside = [&, start = startInAllocation(region)](std::int64_t at) {
      return static_cast<std::uint64_t>(at - start) < region.size;
    };
    const bool holdsPointers = std::ranges::any_of(allocationOf(region).pointers, isInside);
    if (!wholeElements || holdsPointers) use.element = Element::Opaque;
    if (use.element == Element::Opaque) use.scramble = false;
    if (use.floatAtomics) use.writeOnly = false; // A sum reads what was there.
    result.push_back(use);
  }
  return result;
}

} // namespace warpsmith::runtime
