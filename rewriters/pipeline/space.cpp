#include "rewriters/pipeline/space.h"

#include "rewriters/analyses/phases.h"
#include "rewriters/pipeline/block_shapes.h"
#include "rewriters/pipeline/knobs.h"
#include <algorithm>
#include <bit>

namespace warpsmith::rewrite {
namespace {

using Tile = std::array<int, 3>;

constexpr int kMostLanes = 128;
constexpr int kLongestTile = 32;
constexpr int kLongestStrip = 128;
constexpr int kMostTurns = 128;
/// Trips of a strip times points of a tile. More takes the compiler many seconds, and then spills.
constexpr int kLargestStrip = 1024;
/// A launch with this many times fewer threads than fill the GPU is far short of them.
constexpr int kFarShort = 4;

void addNew(std::vector<Schedule> &schedules, Schedule schedule, const SpaceOptions &options) {
  const Tile &tile = schedule.tile;
  const int lanes = tile[0] * tile[1] * tile[2];
  if (lanes == 0 || lanes > kMostLanes || std::ranges::max(tile) > kLongestTile || schedule.unroll > kLongestStrip ||
      lanes * schedule.unroll > kLargestStrip || schedule.repeat > kMostTurns)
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

/// A tile that leaves the GPU short of threads is seldom best, and slow to time. The climb can still reach it.
void putFullGridsFirst(std::vector<Tile> &tiles, const Variant &probe, const SpaceOptions &options) {
  if (options.threadsToFill == 0 || !options.forced.empty()) return;
  const int64_t points = threadsOf(probe);
  const auto leaves = [&](const Tile &tile, int64_t threads) {
    const int lanes = tile[0] * tile[1] * tile[2];
    return lanes == 1 || points / lanes >= threads;
  };
  // Along several axes, even a small tile shares loads.
  const int smallTile = probe.tileAxes > 1 ? 4 : 1;
  std::erase_if(tiles, [&](const Tile &tile) {
    return tile[0] * tile[1] * tile[2] > smallTile && !leaves(tile, options.threadsToFill / kFarShort);
  });
  std::ranges::stable_partition(tiles, [&](const Tile &tile) { return leaves(tile, options.threadsToFill); });
}

bool isOffered(Rewrite rewrite, const SpaceOptions &options) {
  return options.allowed.contains(rewrite) || options.forced.contains(rewrite);
}

/// The schedule with the rewrite, and without what gives way to that.
Schedule favouring(Rewrite rewrite, Schedule schedule, const SpaceOptions &options) {
  schedule.rewrites.insert(rewrite);
  for (const Rewrite other : mainPassOf(rewrite).displaces)
    if (!options.forced.contains(other)) schedule.rewrites.erase(other);
  return schedule;
}

/// The options without what gives way to those of the forced rewrites that apply.
SpaceOptions yielding(SpaceOptions options, const std::function<bool(Rewrite)> &applies) {
  for (const Rewrite rewrite : options.forced)
    if (!mainPassOf(rewrite).displaces.empty() && applies(rewrite))
      for (const Rewrite other : mainPassOf(rewrite).displaces) options.allowed.erase(other);
  return options;
}

struct SeedGroup {
  std::vector<Schedule> schedules;
  /// Whether the model expects these to beat the core rewrites.
  bool leads = false;
};

SeedGroup tileSeeds(const ir::Kernel &kernel, const ir::Sample &sample, Schedule base, const Variant &probe,
                    const SpaceOptions &options) {
  if (probe.keepsGeometry || !isOffered(Rewrite::Tile, options)) return {};
  base = favouring(Rewrite::Tile, base, options);
  const bool hasLongLoop = probe.findings.contains(Finding::LongLoop);
  SeedGroup group;
  const auto add = [&](const Tile &tile, const Tile &block, int unroll) {
    base.tile = isOffered(Rewrite::Coarsen, options) ? tile : Tile{1, 1, 1};
    base.block = block;
    base.unroll = unroll;
    addNew(group.schedules, base, options);
  };
  if (probe.tileAxes == 1) {
    if (threadsOf(probe) >= options.threadsToFill || !options.forced.empty())
      add({hasLongLoop ? 8 : 4, 1, 1}, {128, 1, 1}, 32);
    add({1, 1, 1}, {64, 1, 1}, 32);
  } else if (hasLongLoop) {
    add({8, 8, 1}, {16, 16, 1}, 16);
  } else {
    add({4, 4, 1}, {16, 16, 1}, 8);
  }
  const auto promises = [&](const Schedule &seed) {
    return applySchedule(kernel, sample, seed).findings.contains(Finding::StagingPays);
  };
  group.leads = std::ranges::any_of(group.schedules, promises);
  if (!group.leads || probe.tileAxes == 1) return group;
  if (hasLongLoop) {
    for (const int unroll : {8, 16}) {
      add({8, 8, 1}, {16, 8, 1}, unroll);
      add({4, 8, 1}, {32, 8, 1}, unroll);
      add({4, 4, 1}, {16, 16, 1}, unroll);
    }
    add({4, 16, 1}, {32, 4, 1}, 8);
    add({8, 16, 1}, {16, 4, 1}, 4);
  } else {
    add({4, 2, 1}, {16, 16, 1}, 8);
    add({4, 4, 1}, {8, 8, 1}, 8);
    add({1, 8, 1}, {32, 4, 1}, 8);
    add({1, 8, 1}, {64, 4, 1}, 8);
  }
  return group;
}

SeedGroup productSeeds(const ir::Kernel &kernel, const ir::Sample &sample, Schedule base, const Variant &probe,
                       const SpaceOptions &options) {
  if (probe.keepsGeometry || probe.tileAxes < 2 || !isOffered(Rewrite::Tile, options)) return {};
  base = favouring(Rewrite::Tile, base, options);
  base.asProduct = true;
  // A lane's columns and rows, the warps across and down, and the terms of a trip. Small products need small blocks.
  static constexpr std::array<std::array<int, 5>, 8> kShapes{{{4, 4, 2, 4, 16},
                                                              {4, 8, 4, 1, 16},
                                                              {4, 16, 4, 1, 8},
                                                              {16, 8, 1, 4, 8},
                                                              {8, 16, 2, 2, 8},
                                                              {4, 16, 4, 2, 16},
                                                              {8, 8, 2, 4, 8},
                                                              {8, 8, 2, 4, 16}}};
  SeedGroup group{.leads = true};
  for (const auto &[columns, rows, across, down, terms] : kShapes) {
    base.tile = {columns, rows, 1};
    base.block = {across * kWarpSize, down, 1};
    base.unroll = terms;
    if (applySchedule(kernel, sample, base).findings.contains(Finding::TiledProduct))
      addNew(group.schedules, base, options);
    else if (group.schedules.empty())
      break;
  }
  std::ranges::reverse(group.schedules);
  return group;
}

/// Small tiles, since a place may hold several values.
SeedGroup valueSeeds(const ir::Kernel &kernel, const ir::Sample &sample, Schedule base, const Variant &probe,
                     const SpaceOptions &options) {
  if (probe.keepsGeometry || !isOffered(Rewrite::Tile, options)) return {};
  base = favouring(Rewrite::Tile, base, options);
  // The trips of a strip would each need values of their own.
  base.unroll = 1;
  const std::vector<Tile> lines{{1, 1, 1}, {4, 1, 1}}, planes{{1, 4, 1}, {1, 8, 1}, {2, 4, 1}, {4, 4, 1}};
  SeedGroup group{.leads = options.forced.contains(Rewrite::Tile)};
  for (const Tile &tile : probe.tileAxes == 1 ? lines : planes) {
    base.tile = isOffered(Rewrite::Coarsen, options) ? tile : Tile{1, 1, 1};
    if (!applySchedule(kernel, sample, base).findings.contains(Finding::SharedValues)) break;
    addNew(group.schedules, base, options);
  }
  return group;
}

SeedGroup warpSeeds(const ir::Kernel &kernel, const ir::Sample &sample, Schedule base, const Variant &probe,
                    const SpaceOptions &options) {
  if (probe.keepsGeometry || !isOffered(Rewrite::ParallelReduce, options)) return {};
  base = favouring(Rewrite::ParallelReduce, base, options);
  if (!applySchedule(kernel, sample, base).applied.contains(Rewrite::ParallelReduce)) return {};
  // With several axes, other points share the rows, and a tile does better.
  SeedGroup group{.leads = probe.tileAxes == 1};
  for (const auto &[warps, unroll] : {std::pair{2, 16}, {1, 16}, {4, 8}, {8, 4}}) {
    base.block = {warps * kWarpSize, 1, 1};
    base.unroll = unroll;
    group.schedules.push_back(base);
  }
  return group;
}

/// For a launch that leaves the GPU short of threads, or whose loops differ in length.
SeedGroup sharerSeeds(const ir::Kernel &kernel, const ir::Sample &sample, Schedule base, const Variant &probe,
                      const SpaceOptions &options) {
  const bool isForced = options.forced.contains(Rewrite::ParallelReduce);
  if (!isForced && (probe.keepsGeometry || !options.allowed.contains(Rewrite::ParallelReduce))) return {};
  // A thread that waits for each trip's result needs more company than one that streams.
  constexpr int64_t kCompany = 4;
  const int64_t wanted = options.threadsToFill * kCompany / threadsOf(probe);
  base = favouring(Rewrite::ParallelReduce, base, options);
  base.sharers = static_cast<int>(std::bit_floor<uint64_t>(std::clamp<int64_t>(wanted, 4, kWarpSize)));
  base.block = {128, 1, 1};
  const Variant first = applySchedule(kernel, sample, base);
  if (!first.applied.contains(Rewrite::ParallelReduce) ||
      (wanted < 2 && !first.findings.contains(Finding::RaggedLoop) && !isForced))
    return {};
  SeedGroup group{.leads = options.forced.empty() && threadsOf(probe) < options.threadsToFill};
  for (const int lanes : {base.sharers, base.sharers == 4 ? 8 : base.sharers / 4}) {
    for (const int unroll : {2, 8}) {
      base.sharers = lanes;
      base.unroll = unroll;
      addNew(group.schedules, base, options);
    }
  }
  return group;
}

SeedGroup rowSeeds(const ir::Kernel &kernel, const ir::Sample &sample, Schedule base, const Variant &probe,
                   const SpaceOptions &options) {
  if (probe.keepsGeometry || !isOffered(Rewrite::StageRows, options)) return {};
  base = favouring(Rewrite::StageRows, base, options);
  SeedGroup group;
  for (const auto &[threads, trips] : {std::pair{128, 8}, {128, 16}, {64, 32}}) {
    base.block = {threads, 1, 1};
    base.unroll = trips;
    if (!applySchedule(kernel, sample, base).applied.contains(Rewrite::StageRows)) break;
    group.schedules.push_back(base);
  }
  return group;
}

SeedGroup tensorSeeds(const ir::Kernel &kernel, const ir::Sample &sample, Schedule base, const Variant &probe,
                      const SpaceOptions &options) {
  if (probe.keepsGeometry || !isOffered(Rewrite::Tensor, options)) return {};
  base = favouring(Rewrite::Tensor, base, options);
  SeedGroup group;
  for (const auto &[across, down, instructions] : {std::array{2, 2, 2}, {4, 2, 2}, {2, 2, 4}, {2, 2, 8}, {4, 2, 4}}) {
    base.block = {across * kWarpSize, down, 1};
    base.repeat = instructions;
    if (!applySchedule(kernel, sample, base).applied.contains(Rewrite::Tensor)) break;
    group.schedules.insert(group.schedules.begin(), base);
    group.leads = true;
  }
  // This one only gives the reason.
  if (!group.leads && probe.findings.contains(Finding::LongLoop)) group.schedules.push_back(base);
  return group;
}

/// For a kernel that keeps its barriers.
SeedGroup blockSeeds(const ir::Kernel &kernel, const ir::Sample &sample, Schedule base, const Variant &probe,
                     const SpaceOptions &options) {
  if (!probe.keepsGeometry) return {};
  SeedGroup group;
  std::vector<Schedule> declined;
  // A seed whose rewrite is declined gives the reason, and the search sees that its code is nothing new.
  const auto add = [&](Rewrite rewrite, const Schedule &seed) {
    if (!isOffered(rewrite, options)) return false;
    const bool applies = applySchedule(kernel, sample, seed).applied.contains(rewrite);
    addNew(applies ? group.schedules : declined, seed, options);
    return applies;
  };
  if (const Schedule padded = favouring(Rewrite::Pad, base, options); add(Rewrite::Pad, padded)) base = padded;
  const bool prefetches = add(Rewrite::Prefetch, favouring(Rewrite::Prefetch, base, options));
  add(Rewrite::MergeBlocks, favouring(Rewrite::MergeBlocks, base, options));
  base = favouring(Rewrite::MergeThreads, base, options);
  for (const int threads : {4, 2, 8}) {
    base.repeat = threads;
    if (!add(Rewrite::MergeThreads, base)) break;
    if (prefetches) add(Rewrite::Prefetch, favouring(Rewrite::Prefetch, base, options));
    if (threads == 8) add(Rewrite::MergeBlocks, favouring(Rewrite::MergeBlocks, base, options));
  }
  group.leads = !group.schedules.empty() && options.forced.empty();
  group.schedules.insert(group.schedules.end(), declined.begin(), declined.end());
  return group;
}

SeedGroup gatherSeeds(const ir::Kernel &kernel, const ir::Sample & /*sample*/, Schedule base, const Variant & /*probe*/,
                      const SpaceOptions &options) {
  if (!isOffered(Rewrite::Gather, options) || !ir::hasEffect(kernel.body, ir::EffectKind::Atomic)) return {};
  return {{favouring(Rewrite::Gather, std::move(base), options)}};
}

SeedGroup aheadSeeds(const ir::Kernel & /*kernel*/, const ir::Sample & /*sample*/, Schedule base, const Variant &probe,
                     const SpaceOptions &options) {
  if (!probe.findings.contains(Finding::LoadingLoop) ||
      (probe.tileAxes > 1 && threadsOf(probe) >= options.threadsToFill))
    return {};
  SeedGroup group;
  base.loadsAhead = true;
  for (const int trips : {4, 16, 32}) {
    base.unroll = trips;
    addNew(group.schedules, base, options);
  }
  return group;
}

Schedule baseSchedule(const SpaceOptions &options) {
  Schedule base{.rewrites = options.allowed,
                .unroll = 8,
                .repeat = 16,
                .anyAlignment = options.anyAlignment,
                .block = {32, 4, 1},
                .sharedPerMultiprocessor = options.sharedPerMultiprocessor,
                .architecture = options.architecture,
                .numerics = options.numerics,
                .approximations = options.approximations};
  std::erase_if(base.rewrites, [](Rewrite rewrite) { return mainPassOf(rewrite).isAlternative; });
  return base;
}

/// `start` has what every seed is to have.
std::vector<Schedule> seedsWith(const RewriteSet &start, const ir::Kernel &kernel, const ir::Sample &sample,
                                const SpaceOptions &given) {
  const auto baseFor = [&](const SpaceOptions &options) {
    Schedule base = baseSchedule(options);
    base.rewrites.insert(start.begin(), start.end());
    return base;
  };
  const SpaceOptions options = yielding(given, [&](Rewrite forced) {
    return applySchedule(kernel, sample, favouring(forced, baseFor(given), given)).applied.contains(forced);
  });
  Schedule base = baseFor(options);
  Schedule plain = base;
  base.rewrites.insert(options.forced.begin(), options.forced.end());
  plain.rewrites.erase(Rewrite::Vectorize);
  const Variant probe = applySchedule(kernel, sample, plain);

  // Other set-up work is too small to be worth fewer blocks.
  if (!probe.applied.contains(Rewrite::Lut) && !probe.applied.contains(Rewrite::Privatize)) base.repeat = 2;

  const bool isFarShort = !probe.keepsGeometry && threadsOf(probe) < options.threadsToFill / kFarShort;
  if (isFarShort) base.block = {kWarpSize, 1, 1};

  std::vector<Tile> tiles;
  if (!probe.keepsGeometry) tiles = likelyTiles(probe.tileAxes, probe.narrowestStep, options);
  putFullGridsFirst(tiles, probe, options);
  std::vector<Schedule> seeds;
  for (const Tile &tile : tiles) {
    Schedule seed = base;
    seed.tile = tile;
    // Windows are loaded ahead of all stores anyway, so the promise would only cost a check.
    if (tile != Tile{1, 1, 1}) seed.rewrites.erase(Rewrite::ReadOnly);
    addNew(seeds, seed, options);
    if (!probe.findings.contains(Finding::LongLoop) || probe.tileAxes > 1) continue;
    seed.unroll = 32;
    addNew(seeds, seed, options);
  }
  if (seeds.empty() || options.forced.contains(Rewrite::Coarsen)) seeds.push_back(base);
  for (const auto &seedsOf : {productSeeds, tileSeeds, valueSeeds, warpSeeds, rowSeeds, tensorSeeds, blockSeeds,
                              gatherSeeds, aheadSeeds, sharerSeeds}) {
    const SeedGroup group = seedsOf(kernel, sample, base, probe, options);
    seeds.insert(group.leads ? seeds.begin() : seeds.end(), group.schedules.begin(), group.schedules.end());
  }
  if (isOffered(Rewrite::Texture, options)) seeds.push_back(favouring(Rewrite::Texture, base, options));
  // In case a thread's arrays are too many for its registers: more multiprocessors have more cache for them.
  if (isFarShort && base.has(Rewrite::BlockSize) && probe.applied.contains(Rewrite::Promote)) {
    Schedule spread = base;
    spread.rewrites = {Rewrite::BlockSize};
    addNew(seeds, spread, options);
  }
  // In case reshaping the launch is itself what loses.
  std::erase_if(base.rewrites, [](Rewrite rewrite) { return mainPassOf(rewrite).wantsAxes(); });
  addNew(seeds, base, options);
  return seeds;
}

} // namespace

std::vector<Schedule> seedSchedules(const ir::Kernel &kernel, const ir::Sample &sample, const SpaceOptions &options) {
  if (options.keepsKernel) return regroupingSeeds(kernel, sample, baseSchedule(options), options.threadsToFill);
  std::vector<Schedule> seeds = seedsWith({}, kernel, sample, options);
  if (!isOffered(Rewrite::Unstage, options) || !cooperationIn(kernel.body)) return seeds;
  const Schedule first = favouring(Rewrite::Unstage, seeds.front(), options);
  if (!applySchedule(kernel, sample, first).applied.contains(Rewrite::Unstage)) {
    // This one only gives the reason.
    addNew(seeds, first, options);
    return seeds;
  }
  std::vector<Schedule> unstaged = seedsWith({Rewrite::Unstage}, kernel, sample, options);
  if (options.forced.contains(Rewrite::Unstage)) return unstaged;
  seeds.insert(seeds.begin(), unstaged.begin(), unstaged.end());
  return seeds;
}

std::vector<Schedule> neighbourSchedules(const Variant &variant, const SpaceOptions &given, bool hasRoom) {
  if (variant.schedule.keepsKernel) return {};
  const SpaceOptions options = yielding(given, [&](Rewrite forced) { return variant.applied.contains(forced); });
  const Schedule &centre = variant.schedule;
  std::vector<Schedule> neighbours{centre};
  for (const KnobEntry &entry : allKnobs()) {
    const auto hasIt = [&](const Pass &pass) {
      return pass.knobs.contains(entry.knob) && isOffered(*pass.rewrite, options);
    };
    if (std::ranges::none_of(catalog(), hasIt)) continue;
    for (Schedule &step : entry.steps(variant, hasRoom)) addNew(neighbours, std::move(step), options);
  }
  const bool isTiled = variant.applied.contains(Rewrite::Coarsen);
  for (const Rewrite rewrite : options.allowed) {
    const bool matters =
        !centre.has(rewrite) || (variant.applied.contains(rewrite) && !(isTiled && mainPassOf(rewrite).servesTiles));
    if (!matters || rewrite == Rewrite::Demote || rewrite == Rewrite::Coarsen || rewrite == Rewrite::BlockSize)
      continue;
    // The seeds have tried the alternatives, but a texture may still serve a tile's narrow loads.
    const bool mayFetch = rewrite == Rewrite::Texture && !variant.applied.contains(Rewrite::Vectorize);
    const bool mayCopy = rewrite == Rewrite::Prefetch && variant.findings.contains(Finding::PlainCopies);
    if ((mainPassOf(rewrite).isAlternative && !mayFetch && !mayCopy) || (rewrite == Rewrite::ReadOnly && isTiled))
      continue;
    Schedule toggled = centre;
    if (toggled.rewrites.erase(rewrite) == 0) toggled.rewrites.insert(rewrite);
    addNew(neighbours, std::move(toggled), options);
  }
  neighbours.erase(neighbours.begin());
  return neighbours;
}

std::vector<Schedule> blockSchedules(const Variant &variant, const SpaceOptions &options) {
  std::vector<Schedule> schedules;
  Schedule schedule = variant.schedule;
  for (const Tile &block : otherBlocks(variant, options.threadsToFill)) {
    schedule.block = block;
    addNew(schedules, schedule, options);
  }
  return schedules;
}

} // namespace warpsmith::rewrite
