// Records what was chosen for one source in the plan that the options name.
#pragma once

#include "tool/host/loop_jobs.h"

namespace warpsmith::tool {

void writePlan(const Session &session, const std::vector<Job> &jobs, const std::list<ChainJob> &chains,
               const std::vector<LoopJob> &loops, const Report &report);

} // namespace warpsmith::tool
