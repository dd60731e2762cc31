#include "analysis/model/estimate.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace warpsmith::model {
namespace {

// Rates for one multiprocessor and one clock. They have changed little since sm_70.
constexpr double kIssueSlots = 4;
constexpr double kWarpLanes = 32;
/// The 64 integer lanes, and the share of integer work that runs as multiply-adds in the FP32 pipe.
constexpr double kIntegerLanes = 104;
constexpr double kSpecialLanes = 16;
constexpr double kL2Sectors = 0.65;
constexpr double kScatteredAtomics = 0.5;

constexpr double kClocksPerContendedAtomic = 1.5;
constexpr double kClocksPerBlock = 160;
constexpr double kMemoryLatencyClocks = 800;
/// Between two instructions of one warp, which mostly depend on each other.
constexpr double kClocksPerInstruction = 4;
constexpr double kResidentBlocks = 32;
constexpr double kAttainableBandwidth = 0.9;
constexpr double kLaunchMilliseconds = 0.003;

double toMilliseconds(double clocks, const Device &device) { return 1e3 * clocks / device.clockHz; }

/// The time if no resource were ever busy: waves of resident blocks, each as long as one warp takes.
double latencyMilliseconds(const Cost &cost, const Device &device) {
  const double warpsPerBlock = std::max(1.0, std::ceil(cost.threadsPerBlock / kWarpLanes));
  const double resident =
      std::clamp(std::floor(device.threadsPerMultiprocessor / (warpsPerBlock * kWarpLanes)), 1.0, kResidentBlocks);
  const double blocksEach = std::ceil(cost.blocks / device.multiprocessors);
  const double instructions = cost.instructions.total() / std::max(1.0, cost.blocks * warpsPerBlock);
  const double warpClocks = cost.memoryWaits * kMemoryLatencyClocks + instructions * kClocksPerInstruction;
  return toMilliseconds(std::max(std::ceil(blocksEach / resident) * warpClocks, blocksEach * kClocksPerBlock), device);
}

} // namespace

std::string_view nameOf(Resource resource) {
  constexpr std::array<std::string_view, 11> kNames{"",
                                                    "DRAM",
                                                    "L2",
                                                    "L1",
                                                    "atomics",
                                                    "issue slots",
                                                    "integer pipe",
                                                    "FP32 pipe",
                                                    "FP64 pipe",
                                                    "special function pipe",
                                                    "load/store pipe"};
  return kNames.at(static_cast<size_t>(resource));
}

std::vector<Demand> demandsOf(const Cost &cost, const Device &device) {
  const auto at = [&](double amount, double perClock) {
    return toMilliseconds(amount / (perClock * device.multiprocessors), device);
  };
  const Instructions &instructions = cost.instructions;
  const double contended = toMilliseconds(cost.contendedAtomics * kClocksPerContendedAtomic, device);
  std::vector<Demand> demands{
      {Resource::Dram, 1e3 * cost.dramBytes / device.dramBytesPerSecond},
      {Resource::L2, at(cost.l2Sectors, kL2Sectors)},
      {Resource::L1, at(cost.wavefronts, 1)},
      {Resource::Atomics, std::max(contended, at(cost.atomics, kScatteredAtomics))},
      {Resource::Issue, at(instructions.total(), kIssueSlots)},
      {Resource::Integer, at(instructions.integer, kIntegerLanes / kWarpLanes)},
      {Resource::Fp32, at(instructions.fp32, device.fp32Lanes / kWarpLanes)},
      {Resource::Fp64, at(instructions.fp64, device.fp64Lanes / kWarpLanes)},
      {Resource::Special, at(instructions.special, kSpecialLanes / kWarpLanes)},
  };
  std::ranges::stable_sort(demands, std::greater(), &Demand::milliseconds);
  return demands;
}

double estimateMilliseconds(const Cost &cost, const Device &device) {
  // A grid with few blocks leaves multiprocessors idle.
  const double idle = std::max(1.0, device.multiprocessors / std::max(1.0, cost.blocks));
  double memory = 0, compute = 0;
  for (const Demand &demand : demandsOf(cost, device)) {
    double time = demand.milliseconds;
    if (demand.resource == Resource::Dram)
      time /= kAttainableBandwidth;
    else if (demand.resource != Resource::Atomics)
      time *= idle;
    double &side = isMemory(demand.resource) ? memory : compute;
    side = std::max(side, time);
  }
  // The three overlap well, but not perfectly.
  const double latency = latencyMilliseconds(cost, device);
  return kLaunchMilliseconds + std::pow(std::pow(memory, 4) + std::pow(compute, 4) + std::pow(latency, 4), 0.25);
}

} // namespace warpsmith::model
