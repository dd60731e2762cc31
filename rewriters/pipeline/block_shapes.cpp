#include "rewriters/pipeline/block_shapes.h"

#include "rewriters/passes/block/block_shape.h"
#include "rewriters/passes/nest/regroup.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace warpsmith::rewrite {
namespace {

using Shape = std::array<int, 3>;

/// Few threads reach more multiprocessors in small blocks, and in part of a warp fewer wait for each other's branches.
int smallestBlock(int64_t threads, int64_t threadsToFill) {
  constexpr int64_t kFewestLanes = 4;
  if (threads >= threadsToFill) return 2 * kWarpSize;
  return static_cast<int>(std::bit_floor<uint64_t>(std::max(2 * threads * kWarpSize / threadsToFill, kFewestLanes)));
}

int largestDivisor(int64_t number, int limit) {
  while (limit > 1 && number % limit != 0) --limit;
  return std::max(limit, 1);
}

} // namespace

int64_t threadsOf(const Variant &variant) {
  const std::vector<int64_t> &sides = variant.threads;
  return std::max<int64_t>(std::accumulate(sides.begin(), sides.end(), int64_t{1}, std::multiplies()), 1);
}

std::vector<Shape> otherBlocks(const Variant &variant, int64_t threadsToFill) {
  const Schedule &schedule = variant.schedule;
  const std::vector<int64_t> &threads = variant.threads;
  // The climb has searched a block that is part of the code, and the seeds those of a kernel that is kept.
  if (variant.keepsGeometry || variant.hasFixedBlock || schedule.keepsKernel || !schedule.has(Rewrite::BlockSize))
    return {};
  // A warp's row must fill whole sectors, unless the rows are shorter than that.
  const int64_t rowBytes = std::max(variant.narrowestStep, 1) * schedule.tile[0];
  const int64_t narrowest = std::min<int64_t>({128 / std::min<int64_t>(rowBytes, 16), 32, threads[0]});
  // Each block ends with atomics of its own, so larger ones make fewer.
  const bool gathers = variant.hasSetUp && variant.applied.contains(Rewrite::Privatize) && threads.size() == 1;
  std::vector<Shape> shapes;
  for (int size = std::max(smallestBlock(threadsOf(variant), threadsToFill), variant.hasSetUp ? kWarpSize : 1);
       size <= kMostThreadsPerBlock * (gathers ? 4 : 1); size *= 2) {
    for (int x = size; x >= std::min<int64_t>(narrowest, size); x /= 2) {
      for (int z = 1; z * x <= size && z <= (threads.size() > 2 ? 8 : 1); z *= 2) {
        const Shape shape{x, size / x / z, z};
        const bool fits = threads.size() > 1 ? x < 2 * threads[0] : x == size;
        if (fits && shape != schedule.block) shapes.push_back(shape);
      }
    }
  }
  return shapes;
}

std::vector<Schedule> regroupingSeeds(const ir::Kernel &kernel, const ir::Sample &sample, Schedule base,
                                      int64_t threadsToFill) {
  const std::array<std::optional<Reason>, 3> obstacles = whyGroupsShow(kernel);
  const auto extent = [&](size_t dimension) { return int64_t{sample.grid.at(dimension)} * sample.block.at(dimension); };
  const int largest =
      std::max(static_cast<int>(sample.block[0] * sample.block[1] * sample.block[2]), kThreadsOfAnyKernel);
  base.rewrites = {Rewrite::BlockSize};
  base.keepsKernel = true;
  std::vector<Schedule> seeds;
  for (int size = smallestBlock(extent(0) * extent(1) * extent(2), threadsToFill); size <= largest; size *= 2) {
    for (const int width : {size, kWarpSize, kWarpSize / 4}) {
      int room = size;
      for (size_t dimension = 0; dimension < 3; ++dimension) {
        const auto own = static_cast<int>(sample.block.at(dimension));
        const int limit = std::min(room, dimension == 0 ? width : dimension == 1 ? room : own);
        room /= base.block.at(dimension) = obstacles.at(dimension) ? own : largestDivisor(extent(dimension), limit);
      }
      if (room == 1 && std::ranges::count(seeds, base) == 0) seeds.push_back(base);
    }
  }
  return seeds;
}

} // namespace warpsmith::rewrite
