// Chains for loops of time steps. The shape of the generated kernel is what is tuned; it gets no other rewrite.
#pragma once

#include "tool/host/chain_jobs.h"

namespace warpsmith::tool {

/// Adds a chain for each loop whose steps can be joined and whose launches are in no other. With no builder to time the
/// shapes, that takes --force.
void joinSteps(Session &session, std::vector<Job> &jobs, Builder *builder, BudgetClock::time_point end,
               rewrite::ChainOptions &options, std::list<ChainJob> &chains);

} // namespace warpsmith::tool
