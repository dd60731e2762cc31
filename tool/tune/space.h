// What the measured search and the model's choice have in common.
#pragma once

#include "rewriters/pipeline/space.h"
#include "tool/session/job.h"

namespace warpsmith::tool {

/// The most launches of one kernel that get variants of their own.
inline constexpr size_t kMostSearches = 3;

/// With the kernel's class as it stands.
rewrite::SpaceOptions spaceOptionsFor(const Session &session, const Job &job);

/// How many of the rewrites that the user forced the variant has.
size_t forcedIn(const rewrite::Variant &variant, const Options &options);

/// The choice that serves this sample as well as a search of its own would, or null.
Choice *servingChoice(Job &job, const ir::Sample &sample);

/// The launch with odd extents, or the launch itself if it has no such form.
Probe oddProbe(const Job &job, const ObservedLaunch &launch);

/// Puts the choices in the launcher's order, and builds each one's smallestLaunch into its variant.
void sealChoices(Job &job);

} // namespace warpsmith::tool
