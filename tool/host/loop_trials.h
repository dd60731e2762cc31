// Chooses how each loop runs, by timing it inside the whole program and comparing all that the program downloads.
#pragma once

#include "tool/host/loop_jobs.h"
#include "tool/host/whole_runs.h"

namespace warpsmith::tool {

/// Leaves each loop the way that is right and fastest, if that beats how it runs under `edits`, and otherwise none.
/// Each way costs a run of the program. After `end`, only the first is tried.
void tryLoops(const Session &session, const rewrite::Edits &edits, const ProgramBuilder &build,
              std::vector<LoopJob> &loops, BudgetClock::time_point end);

/// Adds the loops that are chosen to `edits`, and drops the chains that give way to them.
void chooseLoops(Session &session, std::vector<LoopJob> &loops, std::list<ChainJob> &chains, rewrite::Edits &edits,
                 BudgetClock::time_point end);

} // namespace warpsmith::tool
