// What looser numerics can do for one kernel, found out on the GPU.
#pragma once

#include "tool/tune/gpu_bench.h"

namespace warpsmith::tool {

/// Under `fast`: as many of the kernel's approximations as meet the tolerance together. The rest go into the report.
std::set<std::string> findApproximations(const Workplace &place, const rewrite::SpaceOptions &space);

/// Adds to the report what the looser levels would gain over `kept`, or over the original if that is null.
void findHints(const Workplace &place, const rewrite::Schedule &schedule, const Candidate *kept);

} // namespace warpsmith::tool
