// From the jobs' choices to the text of the output.
#pragma once

#include "tool/session/job.h"

namespace warpsmith::tool {

/// nvcc has accepted the text and, with a GPU, each launcher in it has passed the final check. Choices that stood in
/// the way of that are dropped with a warning; the others are listed in their jobs' reports.
std::string emitChecked(Session &session, std::vector<Job> &jobs);

} // namespace warpsmith::tool
