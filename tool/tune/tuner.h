// Choosing variants by measuring them.
#pragma once

#include "tool/session/job.h"

namespace warpsmith::tool {

/// Has idle cores start on the job's first candidates.
void anticipateTuning(const Session &session, Builder &builder, const Job &job);

/// Gives the job a verified, faster variant for each launch that it can, or leaves it alone. The search starts from the
/// first variant of `sibling`, if there is one.
void tune(Session &session, Builder &builder, Job &job, BudgetClock::time_point deadline, const Job *sibling);

} // namespace warpsmith::tool
