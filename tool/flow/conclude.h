// From finished jobs to the report.
#pragma once

#include "tool/host/chain_jobs.h"

namespace warpsmith::tool {

/// Accounts for every rewrite of the catalog in every kernel, and writes the report files that were asked for.
Report conclude(const Session &session, const std::vector<Job> &jobs, const std::list<ChainJob> &chains,
                TransferReport transfers);

} // namespace warpsmith::tool
