#include "analysis/model/cost.h"

#include "analysis/model/domain.h"
#include "analysis/model/prices.h"
#include "analysis/model/warp.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

namespace warpsmith::model {
namespace {

using namespace ir;

constexpr int kWordBytes = 4;
/// Loading the stack pointer, descriptors and parameters, and exiting.
constexpr double kPrologue = 6;
constexpr double kAddressArithmetic = 1;
/// The share of a wavefront that each line after a request's first takes.
constexpr double kFurtherLine = 0.4;
/// L2 takes writes more slowly than reads, and a line's first sector most slowly.
constexpr double kWrittenSector = 1.5;
constexpr double kWrittenLine = 3;
/// How many independent loads a thread has in flight.
constexpr int kLoadsInFlight = 8;
constexpr int64_t kMostSelected = 64;

template <typename Container>
double countOf(const Container &container) {
  return static_cast<double>(container.size());
}

/// What the launch does with one variable in one direction.
struct Traffic {
  Span span;
  /// The bytes of the sectors that blocks touch, added up over blocks.
  double blockBytes = 0;
  double atomics = 0;
};

class Counter {
public:
  Counter(const Kernel &kernel, const Sample &sample)
      : tracer_(kernel), sample_(sample), domain_(findDomain(tracer_, sample)) {}

  Cost count() {
    cost_.threadsPerBlock = static_cast<double>(sample_.block[0]) * sample_.block[1] * sample_.block[2];
    cost_.blocks = static_cast<double>(sample_.grid[0]) * sample_.grid[1] * sample_.grid[2];
    double working = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t block = sample_.block.at(axis);
      const int64_t blocks = domain_.last.at(axis) / block - domain_.first.at(axis) / block + 1;
      working *= static_cast<double>(blocks);
    }
    // The first warp often has duties of its own. A later one stands for the rest, and finds in L1 whatever the warp
    // before it has fetched.
    const int warps = warpsPerBlock(sample_), typical = std::min(warps - 1, warps / 2 + 1);
    countWarp(0, working);
    if (typical > 1) countWarp(typical - 1, 0);
    if (typical > 0) countWarp(typical, working * (warps - 1));
    countFootprints();
    return cost_;
  }

private:
  Traffic &trafficOf(const Access &access) { return traffic_[access.variable()].at(access.kind != AccessKind::Read); }

  void countWarp(int index, double times) {
    const Warp warp = traceWarp(tracer_, sample_, domain_.centre, index);
    countArithmetic(warp, times);
    const VarSet local = arraysInLocalMemory(warp);
    countLocalArrays(local, times);
    waits_ = 0;
    loadsInFlight_ = kLoadsInFlight;
    for (const Request &request : warp.requests) {
      const Access &access = request.access;
      const Storage storage = access.variable()->storage;
      const double weight = times * access.weight;
      if (storage == Storage::Private && !local.contains(access.variable())) {
        // A comparison and a move for each element.
        if (access.index != Knowledge::Constant)
          accumulate(cost_.instructions, {.integer = 1.5, .control = 0.5},
                     weight * static_cast<double>(access.variable()->count));
        continue;
      }
      if (access.index == Knowledge::Constant && (storage == Storage::Table || storage == Storage::Constant)) continue;
      cost_.instructions.memory += weight;
      if (access.index != Knowledge::Constant) cost_.instructions.integer += weight * kAddressArithmetic;
      if (isGlobal(access.variable()))
        countGlobal(request, weight);
      else
        cost_.wavefronts +=
            weight * (storage == Storage::Shared ? request.bankPasses() : countOf(request.units(kWordBytes)));
    }
    cost_.memoryWaits = std::max(cost_.memoryWaits, waits_);
  }

  /// A warp takes about as long as its busiest lane.
  void countArithmetic(const Warp &warp, double times) {
    Instructions busiest;
    for (const Trace &lane : warp.lanes) {
      Instructions instructions{.control = lane.control + kPrologue};
      for (const Operation &operation : lane.operations) {
        accumulate(instructions, priceOf(operation), operation.weight);
        cost_.flops += times * operation.weight * flopsOf(*operation.node);
      }
      if (instructions.total() > busiest.total()) busiest = instructions;
    }
    accumulate(cost_.instructions, busiest, times);
  }

  /// Arrays with a computed index, except small ones that are only read: ptxas keeps those in registers.
  static VarSet arraysInLocalMemory(const Warp &warp) {
    VarSet indexed, stored;
    for (const Request &request : warp.requests) {
      const Access &access = request.access;
      if (access.variable()->storage != Storage::Private) continue;
      if (access.index != Knowledge::Constant) indexed.insert(access.variable());
      if (access.kind != AccessKind::Read || access.variable()->count > kMostSelected) stored.insert(access.variable());
    }
    std::erase_if(indexed, [&](const Var &array) { return !stored.contains(array); });
    return indexed;
  }

  void countLocalArrays(const VarSet &arrays, double times) {
    for (const Var &array : arrays) {
      // Every thread stores the initial values, four words at a time.
      const double words = countOf(array->initial) * sizeOf(array->type) / kWordBytes;
      accumulate(cost_.instructions, {.integer = 0.5, .memory = 0.25, .control = 0.5}, words * times);
      cost_.wavefronts += words * times / 2;
    }
  }

  void countGlobal(const Request &request, double weight) {
    const Access &access = request.access;
    const std::set<uint64_t> sectors = request.units(kSectorBytes);
    const double lines = countOf(request.units(kLineBytes));
    double fresh = 0;
    for (const uint64_t sector : sectors) fresh += cached_.at(access.kind != AccessKind::Read).insert(sector).second;
    Traffic &traffic = trafficOf(access);
    const double bytes = countOf(request.units(access.bytes)) * access.bytes;
    // The warp before this one may happen to have fetched its sectors, but some warp has to.
    traffic.blockBytes += weight * std::max(fresh * kSectorBytes, bytes);
    for (const uint64_t address : request.addresses) {
      Access lane = access;
      lane.offset = static_cast<int64_t>(address - access.address + access.offset);
      traffic.span.include(lane);
    }
    cost_.wavefronts += weight * std::max(1 + kFurtherLine * (lines - 1), bytes / kLineBytes);
    if (access.kind == AccessKind::Read) {
      cost_.l2Sectors += weight * fresh;
      countWait(access, fresh > 0);
      return;
    }
    cost_.l2Sectors += weight * std::max(kWrittenSector * countOf(sectors), kWrittenLine * lines);
    // A later load may read this place, so it cannot start early.
    if (!access.variable()->isRestrict) loadsInFlight_ = kLoadsInFlight;
    if (access.kind != AccessKind::Atomic) return;
    // nvcc combines a warp's 32-bit integer atomics on one address.
    const bool combined = isInteger(access.site->type) && access.bytes == kWordBytes &&
                          access.index <= Knowledge::Known && request.units(kWordBytes).size() == 1;
    traffic.atomics += weight * (combined ? 1 : countOf(request.addresses));
  }

  void countWait(const Access &load, bool misses) {
    if (load.index > Knowledge::Known) loadsInFlight_ = kLoadsInFlight;
    if (misses && loadsInFlight_ >= kLoadsInFlight) {
      waits_ += load.weight;
      loadsInFlight_ = 0;
    }
    ++loadsInFlight_;
  }

  /// Blocks that overlap share their bytes through L2, so a variable costs no more than the span that is reached.
  void countFootprints() {
    for (const Point &thread : domain_.landmarks)
      for (const Access &access : tracer_.run(sample_, thread).accesses)
        if (isGlobal(access.variable()) && access.index <= Knowledge::Known) trafficOf(access).span.include(access);
    for (const auto &[variable, directions] : traffic_) {
      for (const Traffic &traffic : directions) {
        cost_.dramBytes += std::min(traffic.span.bytes(), traffic.blockBytes);
        cost_.atomics += traffic.atomics;
        const double lines = std::max(1.0, std::ceil(traffic.span.bytes() / kLineBytes));
        cost_.contendedAtomics = std::max(cost_.contendedAtomics, traffic.atomics / lines);
      }
    }
  }

  Tracer tracer_;
  const Sample &sample_;
  Domain domain_;
  Cost cost_;
  /// Both of these have reads first, then writes.
  VarMap<std::array<Traffic, 2>> traffic_;
  std::array<std::unordered_set<uint64_t>, 2> cached_;
  double waits_ = 0;
  int loadsInFlight_ = 0;
};

} // namespace

Cost countCost(const Kernel &kernel, const Sample &sample) { return Counter(kernel, sample).count(); }

} // namespace warpsmith::model
