// Times launches on the captured data, as nvbench takes its cold measurements, or with a warm cache.
#pragma once

#include "runtime/worker/bound_launch.h"

namespace warpsmith::runtime {

/// Takes one sample of each launch in every round. `limit` is for one run.
std::vector<Timing> timeLaunches(const Gpu &gpu, const Arena &arena, const std::vector<BoundLaunch> &launches,
                                 const Repeats &repeats, Milliseconds limit);

} // namespace warpsmith::runtime
