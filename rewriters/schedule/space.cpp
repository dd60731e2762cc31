#include "rewriters/schedule/space.h"

#include "rewriters/passes/geometry.h"
#include "rewriters/schedule/lower.h"

#include <algorithm>
#include <bit>

namespace warpsmith::rewrite {
namespace {

using Tile = std::array<int, 3>;

constexpr int kWidestAccess = 16;
constexpr int kMostLanes = 128;
constexpr int kLongestTile = 32;
constexpr int kLongestStrip = 128;
constexpr int kMostTurns = 128;
/// Without these a large tile cannot win, and takes long to compile.
const RewriteSet kNeededByTiles{Rewrite::SplitBorder, Rewrite::Promote, Rewrite::Unroll, Rewrite::Select,
                                Rewrite::Constant};

void addNew(std::vector<Schedule> &schedules, Schedule schedule, const SpaceOptions &options) {
  const Tile &tile = schedule.tile;
  const int lanes = tile[0] * tile[1] * tile[2];
  if (lanes == 0 || lanes > kMostLanes || std::ranges::max(tile) > kLongestTile || schedule.unroll > kLongestStrip ||
      schedule.repeat > kMostTurns)
    return;
  if (lanes == 1 && options.forced.contains(Rewrite::Coarsen)) return;
  if (lanes > 1 && !options.allowed.contains(Rewrite::Coarsen) && !options.forced.contains(Rewrite::Coarsen)) return;
  if (lanes > 1) schedule.rewrites.insert(Rewrite::Coarsen);
  schedule.rewrites.insert(options.forced.begin(), options.forced.end());
  if (std::ranges::find(schedules, schedule) == schedules.end()) schedules.push_back(std::move(schedule));
}

/// Tiles for a nest whose narrowest accesses lie `step` bytes apart, the likeliest first.
std::vector<Tile> likelyTiles(int axes, int step, const SpaceOptions &options) {
  // As many points as make a whole number of the widest accesses.
  const int wide =
      step == 0 || step > 64 ? 4 : std::max(kWidestAccess >> std::countr_zero(static_cast<unsigned>(step)), 1);
  const int word = std::max(wide / 4, 1), half = std::max(wide / 2, 1);
  // Rows of unknown alignment move a word at a time, and then a narrow tile keeps them coalesced.
  const int first = options.anyAlignment ? (step < 4 ? 4 : 1) : step == 3 ? half : wide;
  if (axes == 1) return {{std::max(wide, 2), 1, 1}, {wide * 2, 1, 1}, {half, 1, 1}, {wide * 4, 1, 1}, {1, 1, 1}};
  std::vector<Tile> tiles;
  const std::array rows = options.computeBound ? std::array{4, 2, 8, 1} : std::array{2, 4, 1, 8};
  for (const int columns : {first, half, wide, options.computeBound && wide <= 4 ? wide * 2 : word})
    for (const int count : rows) tiles.push_back({columns, count, 1});
  if (axes > 2) tiles.insert(tiles.end(), {{first, 1, 2}, {first, 1, 4}, {first, 2, 2}, {first, 2, 4}});
  tiles.push_back({1, 1, 1});
  return tiles;
}

} // namespace

std::vector<Schedule> seedSchedules(const ir::Kernel &kernel, const ir::Sample &sample, const SpaceOptions &options) {
  Schedule base{.rewrites = options.allowed,
                .unroll = 8,
                .repeat = 16,
                .anyAlignment = options.anyAlignment,
                .block = {32, 4, 1},
                .contraction = options.contraction};
  base.rewrites.insert(options.forced.begin(), options.forced.end());
  Schedule plain = base;
  plain.rewrites.erase(Rewrite::Vectorize);
  const Variant probe = applySchedule(kernel, sample, plain);

  std::vector<Schedule> seeds;
  for (const Tile &tile :
       probe.keepsGeometry ? std::vector<Tile>() : likelyTiles(probe.tileAxes, probe.narrowestStep, options)) {
    Schedule seed = base;
    seed.tile = tile;
    // Windows are loaded ahead of all stores anyway, so the promise would only cost a check.
    if (tile != Tile{1, 1, 1}) seed.rewrites.erase(Rewrite::ReadOnly);
    addNew(seeds, seed, options);
    if (!probe.hasLongLoop || probe.tileAxes > 1) continue;
    seed.unroll = 32;
    addNew(seeds, seed, options);
  }
  if (seeds.empty() || options.forced.contains(Rewrite::Coarsen)) seeds.push_back(base);
  // In case reshaping the launch is itself what loses.
  for (const Rewrite rewrite : kNestRewrites) base.rewrites.erase(rewrite);
  base.rewrites.erase(Rewrite::Vectorize);
  addNew(seeds, base, options);
  return seeds;
}

std::vector<Schedule> neighbourSchedules(const Variant &variant, const SpaceOptions &options) {
  const Schedule &centre = variant.schedule;
  std::vector<Schedule> neighbours{centre};
  const auto vary = [&](const std::function<void(Schedule &)> &change) {
    Schedule schedule = centre;
    change(schedule);
    addNew(neighbours, std::move(schedule), options);
  };
  for (int axis = 0; axis < variant.tileAxes; ++axis) {
    vary([&](Schedule &schedule) { schedule.tile.at(axis) *= 2; });
    vary([&](Schedule &schedule) { schedule.tile.at(axis) /= 2; });
    if (axis > 0 && centre.tile.at(axis) % 4 == 0)
      vary([&](Schedule &schedule) { schedule.tile.at(axis) += schedule.tile.at(axis) / 2; });
  }
  if (variant.hasLongLoop) {
    vary([](Schedule &schedule) { schedule.unroll *= 2; });
    vary([](Schedule &schedule) { schedule.unroll *= 4; });
    vary([](Schedule &schedule) { schedule.unroll = std::max(schedule.unroll / 2, 1); });
  }
  if (variant.applied.contains(Rewrite::Lut) || variant.applied.contains(Rewrite::Privatize)) {
    vary([](Schedule &schedule) { schedule.repeat *= 2; });
    vary([](Schedule &schedule) { schedule.repeat = std::max(schedule.repeat / 2, 1); });
    vary([](Schedule &schedule) { schedule.repeat = std::max(schedule.repeat / 8, 1); });
  }
  const bool isLargeTile = centre.tile[0] * centre.tile[1] * centre.tile[2] > 4;
  for (const Rewrite rewrite : options.allowed) {
    const bool matters = !centre.has(rewrite) ||
                         (variant.applied.contains(rewrite) && !(isLargeTile && kNeededByTiles.contains(rewrite)));
    if (!matters || rewrite == Rewrite::Coarsen || rewrite == Rewrite::BlockSize) continue;
    vary([&](Schedule &schedule) {
      if (schedule.rewrites.erase(rewrite) == 0) schedule.rewrites.insert(rewrite);
    });
  }
  neighbours.erase(neighbours.begin());
  return neighbours;
}

std::vector<Schedule> blockSchedules(const Variant &variant, const ir::Sample & /*sample*/,
                                     const SpaceOptions &options) {
  std::vector<Schedule> schedules;
  const std::vector<int64_t> &threads = variant.threads;
  if (variant.keepsGeometry || !variant.schedule.has(Rewrite::BlockSize)) return schedules;
  // A warp's row must fill whole sectors, unless the rows are shorter than that.
  const int64_t rowBytes = std::max(variant.narrowestStep, 1) * variant.schedule.tile[0];
  const int64_t narrowest = std::min<int64_t>({128 / std::min<int64_t>(rowBytes, 16), 32, threads[0]});
  for (int size = 64; size <= kMostThreadsPerBlock; size *= 2) {
    for (int x = size; x >= narrowest; x /= 2) {
      for (int z = 1; z * x <= size && z <= (threads.size() > 2 ? 8 : 1); z *= 2) {
        Schedule schedule = variant.schedule;
        schedule.block = {x, size / x / z, z};
        const bool fits = threads.size() > 1 ? x < 2 * threads[0] : x == size;
        if (fits && schedule != variant.schedule) addNew(schedules, std::move(schedule), options);
      }
    }
  }
  return schedules;
}

} // namespace warpsmith::rewrite
