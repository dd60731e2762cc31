// Classifies a job's kernel from the best evidence that the session has.
#pragma once

#include "tool/session/job.h"

namespace warpsmith::tool {

/// From the model alone, which is instant. Also finds uncoalesced accesses.
void classifyByModel(const Session &session, Job &job);

/// From a timing, and from counters if wanted and allowed. Without a GPU it does nothing.
void classifyOnGpu(Session &session, Job &job, bool withCounters);

/// The first choice, since the bound moves.
void classifyWinner(Session &session, Job &job);

/// The sample as the variant's own kernel sees it.
ir::Sample sampleFor(const rewrite::Variant &variant, const rewrite::ConcreteLaunch &launch, ir::Sample sample);

/// The least time that the roofline allows this launch.
double floorMilliseconds(const Session &session, const ir::Kernel &kernel, const ir::Sample &sample);

} // namespace warpsmith::tool
