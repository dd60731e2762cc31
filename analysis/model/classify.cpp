#include "analysis/model/classify.h"

#include "support/text.h"

#include <algorithm>
#include <cmath>

namespace warpsmith::model {
namespace {

/// Nsight Compute calls a kernel latency-bound when neither side reaches this.
constexpr double kBusyPercent = 60;

struct Load {
  Resource resource = Resource::None;
  double percent = 0;
};

/// How busy the memory system and the multiprocessors are, each by its busiest part.
struct Loads {
  Load memory;
  Load compute;
  double dramPercent = 0;
};

std::string describe(const Load &load) { return concat(nameOf(load.resource), " at ", std::lround(load.percent), "%"); }

Classification judge(const Loads &loads, Evidence evidence) {
  const bool memoryLeads = loads.memory.percent >= loads.compute.percent;
  const Load &leader = memoryLeads ? loads.memory : loads.compute, &other = memoryLeads ? loads.compute : loads.memory;
  Classification result{.evidence = evidence};
  result.summary = concat(describe(leader), " of peak, ", describe(other));
  if (loads.memory.resource != Resource::Dram) result.summary += ", " + describe({Resource::Dram, loads.dramPercent});
  if (leader.percent < kBusyPercent) {
    result.summary = "nothing is saturated: " + result.summary;
    return result;
  }
  result.bound = memoryLeads ? Bound::Memory : Bound::Compute;
  result.resource = leader.resource;
  return result;
}

Resource busiest(std::initializer_list<Load> loads) { return std::ranges::max(loads, {}, &Load::percent).resource; }

Classification fromCounters(const Counters &counters) {
  const Resource memory = busiest({{Resource::Dram, counters.dram},
                                   {Resource::L2, counters.l2},
                                   {Resource::L1, counters.l1},
                                   {Resource::Atomics, counters.atomics}});
  const Resource compute = busiest({{Resource::Issue, counters.issue},
                                    {Resource::Integer, counters.integerPipe},
                                    {Resource::Fp32, counters.fp32Pipe},
                                    {Resource::Fp64, counters.fp64Pipe},
                                    {Resource::Special, counters.specialPipe},
                                    {Resource::LoadStore, counters.loadStorePipe}});
  Classification result = judge({{memory, counters.memory}, {compute, counters.sm}, counters.dram}, Evidence::Counters);
  if (result.bound == Bound::Latency && counters.occupancy > 0)
    result.summary += concat(", occupancy ", std::lround(counters.occupancy), "%");
  return result;
}

Classification fromCounts(const std::vector<Demand> &demands, double milliseconds, Evidence evidence) {
  // Counts are estimates, and nothing can have been busy for longer than the kernel ran.
  const double whole = std::max(milliseconds, demands.front().milliseconds);
  Loads loads;
  for (const Demand &demand : demands) {
    const double percent = 100 * demand.milliseconds / whole;
    Load &side = isMemory(demand.resource) ? loads.memory : loads.compute;
    if (side.resource == Resource::None) side = {demand.resource, percent};
    if (demand.resource == Resource::Dram) loads.dramPercent = percent;
  }
  Classification result = judge(loads, evidence);
  result.summary += " (estimated)";
  return result;
}

Roofline rooflineOf(const Cost &cost, double dramBytes, double milliseconds, const Device &device) {
  return {.flopsPerByte = cost.flops / std::max(1.0, dramBytes),
          .ridge = device.peakFlops() / device.dramBytesPerSecond,
          .gigaflopsPerSecond = cost.flops / milliseconds / 1e6,
          .gigabytesPerSecond = dramBytes / milliseconds / 1e6,
          .floorMilliseconds =
              1e3 * std::max(cost.dramBytes / device.dramBytesPerSecond, cost.flops / device.peakFlops())};
}

} // namespace

std::string_view nameOf(Bound bound) {
  constexpr std::array<std::string_view, 3> kNames{"memory", "compute", "latency"};
  return kNames.at(static_cast<size_t>(bound));
}

std::string_view nameOf(Evidence evidence) {
  constexpr std::array<std::string_view, 3> kNames{"counters", "timing", "model"};
  return kNames.at(static_cast<size_t>(evidence));
}

Classification classify(const Observations &observations, const Device &device) {
  const auto &[counters, cost, timing] = observations;
  if (!cost && counters) return fromCounters(*counters);
  if (!cost)
    return {.bound = Bound::Memory,
            .summary = "assumed, as for most simple kernels: there are no counters, and the code could not be analysed",
            .confident = false};

  double measured = timing.value_or(0);
  if (measured <= 0 && counters) measured = counters->milliseconds;
  const double milliseconds = measured > 0 ? measured : estimateMilliseconds(*cost, device);
  const std::vector<Demand> demands = demandsOf(*cost, device);
  Classification result = fromCounts(demands, milliseconds, measured > 0 ? Evidence::Timing : Evidence::Model);
  if (counters) {
    // Atomics on one line saturate one slice of L2, which counters averaged over the slices do not show.
    const bool queues = result.resource == Resource::Atomics;
    result = fromCounters(*counters);
    if (queues && result.bound != Bound::Compute) {
      result.resource = Resource::Atomics;
      result.summary += "; threads queue for atomics on a few addresses";
    }
  }
  const double dramBytes = counters && counters->dramBytes > 0 ? counters->dramBytes : cost->dramBytes;
  result.roofline = rooflineOf(*cost, dramBytes, milliseconds, device);
  return result;
}

} // namespace warpsmith::model
