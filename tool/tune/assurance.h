// With no GPU nothing catches a slow candidate, so the model takes only those that it is sure of.
#pragma once

#include "tool/session/job.h"

namespace warpsmith::tool {

/// The smallest launch from which the candidate is sure not to lose, or why there is none.
std::variant<int64_t, std::string> assuredFrom(const Session &session, const Job &job, const Candidate &candidate,
                                               const ir::Sample &sample);

} // namespace warpsmith::tool
