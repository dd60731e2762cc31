// From counts to time.
#pragma once

#include "analysis/model/cost.h"
#include "analysis/model/device.h"

#include <vector>

namespace warpsmith::model {

enum class Resource : uint8_t { None, Dram, L2, L1, Atomics, Issue, Integer, Fp32, Fp64, Special, LoadStore };

/// As in "DRAM" or "issue slots"; empty for None.
std::string_view nameOf(Resource resource);
inline bool isMemory(Resource resource) { return resource >= Resource::Dram && resource <= Resource::Atomics; }

struct Demand {
  Resource resource = Resource::None;
  /// How long the resource would need at its peak rate.
  double milliseconds = 0;
};

/// The greatest first.
std::vector<Demand> demandsOf(const Cost &cost, const Device &device);

/// The time of one launch from a cold cache. It is good for ranking, and seldom off by more than a factor of two.
double estimateMilliseconds(const Cost &cost, const Device &device);

} // namespace warpsmith::model
