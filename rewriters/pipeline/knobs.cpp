#include "rewriters/pipeline/knobs.h"

#include "rewriters/passes/block/block_shape.h"

namespace warpsmith::rewrite {
namespace {

std::vector<Schedule> tileSteps(const Variant &variant, bool hasRoom) {
  std::vector<Schedule> steps;
  for (int axis = 0; axis < variant.tileAxes; ++axis) {
    const int points = variant.schedule.tile.at(axis);
    const auto add = [&](int length) { steps.emplace_back(variant.schedule).tile.at(axis) = length; };
    if (hasRoom) add(points * 2);
    add(points / 2);
    if (hasRoom && axis > 0 && points % 4 == 0) add(points + points / 2);
  }
  return steps;
}

std::vector<Schedule> unrollSteps(const Variant &variant, bool /*hasRoom*/) {
  if (!variant.findings.contains(variant.schedule.loadsAhead ? Finding::LoadingLoop : Finding::LongLoop)) return {};
  std::vector<Schedule> steps;
  const int trips = variant.schedule.unroll;
  for (const int unroll : {trips * 2, trips * 4, std::max(trips / 2, 1)})
    steps.emplace_back(variant.schedule).unroll = unroll;
  return steps;
}

std::vector<Schedule> aheadSteps(const Variant &variant, bool /*hasRoom*/) {
  if (!variant.findings.contains(Finding::LoadingLoop)) return {};
  Schedule toggled = variant.schedule;
  toggled.loadsAhead = !toggled.loadsAhead;
  return {toggled};
}

std::vector<Schedule> sharerSteps(const Variant &variant, bool /*hasRoom*/) {
  std::vector<Schedule> steps;
  for (const int lanes : {variant.schedule.sharers * 2, variant.schedule.sharers / 2})
    if (lanes >= 2 && lanes <= kWarpSize) steps.emplace_back(variant.schedule).sharers = lanes;
  return steps;
}

std::vector<Schedule> repeatSteps(const Variant &variant, bool /*hasRoom*/) {
  if (!variant.hasSetUp) return {};
  std::vector<Schedule> steps;
  const int turns = variant.schedule.repeat;
  for (const int repeat : {turns * 2, turns / 2, turns / 8})
    steps.emplace_back(variant.schedule).repeat = std::max(repeat, 1);
  return steps;
}

/// Other blocks need no compiler, and have a sweep of their own.
std::vector<Schedule> fixedBlockSteps(const Variant &variant, bool /*hasRoom*/) {
  if (!variant.hasFixedBlock) return {};
  std::vector<Schedule> steps;
  const std::array<int, 3> &block = variant.schedule.block;
  const int threads = block[0] * block[1] * block[2];
  for (size_t dimension = 0; dimension < variant.threads.size(); ++dimension) {
    if (threads < kMostThreadsPerBlock) steps.emplace_back(variant.schedule).block.at(dimension) *= 2;
    if (threads > kWarpSize && block.at(dimension) > 1) steps.emplace_back(variant.schedule).block.at(dimension) /= 2;
  }
  return steps;
}

std::vector<Schedule> homeSteps(const Variant &variant, bool /*hasRoom*/) {
  if (!variant.findings.contains(Finding::Tables)) return {};
  std::vector<Schedule> steps;
  for (const TableHome home : {TableHome::Global, TableHome::Constant, TableHome::Shared})
    steps.emplace_back(variant.schedule).tableHome = home;
  return steps;
}

} // namespace

std::span<const KnobEntry> allKnobs() {
  static const auto kKnobs = std::to_array<KnobEntry>({
      {Knob::Tile, "tile", &Schedule::tile, tileSteps},
      {Knob::Unroll, "unroll", &Schedule::unroll, unrollSteps},
      {Knob::LoadsAhead, "loads_ahead", &Schedule::loadsAhead, aheadSteps},
      {Knob::Sharers, "sharers", &Schedule::sharers, sharerSteps},
      {Knob::Repeat, "repeat", &Schedule::repeat, repeatSteps},
      {Knob::Block, "block", &Schedule::block, fixedBlockSteps},
      {Knob::TableHome, "table_home", &Schedule::tableHome, homeSteps},
  });
  return kKnobs;
}

} // namespace warpsmith::rewrite
