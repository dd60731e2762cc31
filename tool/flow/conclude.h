// From finished jobs to the report.
#pragma once

#include "tool/host/chain_jobs.h"

namespace warpsmith::tool {

/// Accounts for every rewrite of the catalog in every kernel, and writes the report files that were asked for.
/// `report` has the fields about the output and the transfers already.
Report conclude(const Session &session, const std::vector<Job> &jobs, const std::list<ChainJob> &chains, Report report);

} // namespace warpsmith::tool
