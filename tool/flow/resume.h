// Spares the searches that an earlier run of `tune` has made.
#pragma once

#include "tool/plan/plan.h"
#include "tool/session/job.h"

namespace warpsmith::tool {

inline constexpr const char *kOutOfBudget = "the --budget ran out before its turn",
                            *kSettled = "it has not changed since it was tuned, and the plan keeps that result";

/// Settles each job whose kernel, launches and options are as they were.
void resume(const Session &session, std::vector<Job> &jobs);

/// Adds the searches to an entry, and the earlier choices of the settled jobs.
void noteSearches(const Session &session, const std::vector<Job> &jobs, PlannedSource &entry);

} // namespace warpsmith::tool
