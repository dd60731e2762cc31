#include "analysis/model/warp.h"

#include <algorithm>

namespace warpsmith::model {
namespace {

constexpr TraceOptions kAsCompiled{.iterations = 100, .compiled = true};
/// How far apart, in accesses, the members of one struct may be used.
constexpr size_t kMergeDistance = 8;
constexpr int kWidestRequest = 16;

/// Whether they are neighbours in a vector to which a pointer to scalars was cast: both come from one expression.
bool adjoinInVector(const Access &one, const Access &other) {
  const ir::Shape *element = one.variable()->shape.get();
  return element != nullptr && element->scalar != ir::Type::Void &&
         (one.address + one.bytes == other.address || other.address + other.bytes == one.address) &&
         one.address / kWidestRequest == other.address / kWidestRequest &&
         one.location->text() == other.location->text();
}

/// Widens an earlier access to take in this one, if both lie in one vector, or one element that the type keeps aligned.
bool mergeInto(std::vector<Access> &earlier, const Access &access) {
  const int element = std::min(access.variable()->alignment, kWidestRequest);
  if (access.kind == AccessKind::Atomic) return false;
  for (size_t back = 1; back <= std::min(kMergeDistance, earlier.size()); ++back) {
    Access &other = earlier[earlier.size() - back];
    if (other.variable() != access.variable() || other.kind != access.kind || other.site == access.site) continue;
    if (element > access.bytes && other.address / element == access.address / element) {
      other.offset -= static_cast<int64_t>(other.address % element);
      other.address -= other.address % element;
      other.bytes = element;
      return true;
    }
    if (adjoinInVector(other, access)) {
      other.offset = std::min(other.offset, access.offset);
      other.address = std::min(other.address, access.address);
      other.bytes += access.bytes;
      return true;
    }
  }
  return false;
}

/// Brings an address that was computed from stand-in data back inside its memory.
void confine(Access &access, const ir::Sample &sample) {
  const uint64_t base = access.address - access.offset;
  uint64_t room = access.variable()->count * ir::sizeOf(access.variable()->type);
  if (const ir::Allocation *allocation = sample.allocationAt(base))
    room = allocation->address + allocation->bytes - base;
  if (room == 0) return;
  access.offset = static_cast<int64_t>(static_cast<uint64_t>(access.offset) % room);
  access.address = base + access.offset;
}

} // namespace

std::set<uint64_t> Request::units(int unitBytes) const {
  std::set<uint64_t> touched;
  for (const uint64_t address : addresses)
    for (uint64_t unit = address / unitBytes; unit <= (address + access.bytes - 1) / unitBytes; ++unit)
      touched.insert(touched.end(), unit);
  return touched;
}

double Request::bankPasses() const {
  std::array<double, kBanks> passes{};
  if (access.kind == AccessKind::Atomic)
    for (const uint64_t address : addresses) ++passes.at(address / kBankBytes % kBanks);
  else
    for (const uint64_t word : units(kBankBytes)) ++passes.at(word % kBanks);
  return std::ranges::max(passes);
}

int warpsPerBlock(const ir::Sample &sample) {
  return static_cast<int>((sample.block[0] * sample.block[1] * sample.block[2] + kWarpSize - 1) / kWarpSize);
}

Warp traceWarp(const Tracer &tracer, const ir::Sample &sample, const Point &thread, int index) {
  const int64_t width = sample.block[0], height = sample.block[1], depth = sample.block[2];
  Warp warp;
  std::unordered_map<uint64_t, size_t> byPosition;
  const int64_t first = int64_t{index} * kWarpSize;
  for (int64_t flat = first; flat < std::min(first + kWarpSize, width * height * depth); ++flat) {
    const Point lane{thread[0] / width * width + flat % width, thread[1] / height * height + flat / width % height,
                     thread[2] / depth * depth + flat / (width * height)};
    warp.lanes.push_back(tracer.run(sample, lane, kAsCompiled));
    std::vector<Access> merged;
    for (Access access : warp.lanes.back().accesses) {
      if (access.index > Knowledge::Known) confine(access, sample);
      if (!mergeInto(merged, access)) merged.push_back(access);
    }
    for (const Access &access : merged) {
      const auto [entry, isNew] = byPosition.emplace(access.position, warp.requests.size());
      if (isNew) warp.requests.push_back({access, {}});
      warp.requests[entry->second].addresses.push_back(access.address);
    }
  }
  return warp;
}

} // namespace warpsmith::model
