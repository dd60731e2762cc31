// Reads hardware counters with CUPTI's range profiler.
#pragma once

#include "runtime/worker/gpu.h"
#include "runtime/worker/metrics.h"

namespace warpsmith::runtime {

class Profiler {
public:
  /// Throws Error, with the reason, if counters cannot be read.
  explicit Profiler(const Gpu &gpu);

  /// The counters need several passes: each calls `prepare`, unobserved, and then `run`, which waits for its kernels.
  /// Gives the counters of the longest kernel.
  Counters profile(const std::function<void()> &prepare, const std::function<void()> &run) const;

private:
  const Gpu &gpu_;
  Metrics metrics_;
};

} // namespace warpsmith::runtime
