// Chooses between eager chains and the cautious ones that cover the same launches.
#pragma once

#include "tool/host/chain_jobs.h"

namespace warpsmith::tool {

/// Drops the slower kind in each group of overlapping chains, by the tuned times of their kernels and of the launches
/// that they leave apart.
void dropSlowerRivals(std::list<ChainJob> &chains);

} // namespace warpsmith::tool
