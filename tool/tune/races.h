// A derived launch may break what the kernel takes for granted, as when a size shrinks below the indices in its data.
// The original then races, and may give one result in run after run all the same.
#pragma once

#include "tool/session/job.h"

namespace warpsmith::tool {

/// Drops a derived launch on which the kernel fails, or fails otherwise, once its blocks or warps take another order
/// that does the captured launch no harm. Returns whether it did.
bool dropIfRacy(Session &session, const Job &job, ObservedLaunch &launch, const Probe &probe);

} // namespace warpsmith::tool
