// persist, for any small launches: one kernel stays on the GPU and makes them in turn, with a barrier between them.
#pragma once

#include "rewriters/loops/cycle.h"

namespace warpsmith::rewrite {

struct Resident {
  /// One of the loop's kernels as a device function, which is told where it runs.
  struct Part {
    Step sample;
    /// Its arguments are the kernel's own parameters.
    GeneratedLaunch launch;
    /// If its threads cooperate, it keeps the sample's blocks, and they are the resident kernel's.
    bool keepsBlocks = false;
  };

  std::vector<Part> parts;
  /// Of those blocks, or 0 if the launcher may choose.
  int threads = 0;
  int mostSteps = 0;
};

/// It has one sample of each kernel. Throws Refusal.
Resident makeResident(const std::vector<Step> &samples, const ChainOptions &options);

} // namespace warpsmith::rewrite
