// --print-after and --passes.
#pragma once

#include "tool/session/job.h"

namespace warpsmith::tool {

/// Each kernel's IR after the passes that the user named, under the schedule that was chosen or else the first tried.
std::string showIr(const Session &session, const std::vector<Job> &jobs);

} // namespace warpsmith::tool
