// What limits a kernel, from the best evidence there is.
#pragma once

#include "analysis/model/estimate.h"

#include <optional>

namespace warpsmith::model {

enum class Bound : uint8_t { Memory, Compute, Latency };
enum class Evidence : uint8_t { Counters, Timing, Model };

/// The report's words: "memory", "compute", "latency"; "counters", "timing", "model".
std::string_view nameOf(Bound bound);
std::string_view nameOf(Evidence evidence);

/// Hardware counters in percent of their sustained peak. Leave at 0 what was not collected.
struct Counters {
  double sm = 0;     ///< sm__throughput
  double memory = 0; ///< gpu__compute_memory_throughput
  double dram = 0;
  double l2 = 0;
  double l1 = 0;
  double atomics = 0;
  double issue = 0;
  double integerPipe = 0;
  double fp32Pipe = 0;
  double fp64Pipe = 0;
  double specialPipe = 0;
  double loadStorePipe = 0;
  double occupancy = 0;
  /// These are not percentages.
  double milliseconds = 0;
  double dramBytes = 0;
};

struct Roofline {
  double flopsPerByte = 0;
  /// The intensity at which the device's FP32 roof meets its DRAM roof.
  double ridge = 0;
  double gigaflopsPerSecond = 0;
  double gigabytesPerSecond = 0;
  /// The least time that the kernel's DRAM traffic and arithmetic allow.
  double floorMilliseconds = 0;
};

struct Classification {
  Bound bound = Bound::Latency;
  /// None for a latency bound, unless threads queue for atomics.
  Resource resource = Resource::None;
  Evidence evidence = Evidence::Model;
  /// One line, such as "issue slots at 95% of peak, DRAM at 8%".
  std::string summary;
  /// False if the class is only a default.
  bool confident = true;
  /// Needs counts, and so IR.
  std::optional<Roofline> roofline;
};

/// Fill in whatever is known.
struct Observations {
  std::optional<Counters> counters;
  std::optional<Cost> cost;
  /// Measured.
  std::optional<double> milliseconds;
};

/// Prefers counters, then counts with a time, then counts. Given none of these it returns a default that says so.
Classification classify(const Observations &observations, const Device &device);

} // namespace warpsmith::model
