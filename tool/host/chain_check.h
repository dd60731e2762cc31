// The last word on a chain: its real launcher, as nvcc built it, against nvcc's build of the original launches.
#pragma once

#include "tool/host/chain_jobs.h"

namespace warpsmith::tool {

/// `library` has the entries of check_entries.h, for which it is chain `number`. Returns why the chain cannot be
/// shipped, or an empty string. One that is right and no faster than its launches optimized apart is dropped here.
std::string checkChain(Session &session, ChainJob &job, const std::filesystem::path &library, size_t number);

} // namespace warpsmith::tool
