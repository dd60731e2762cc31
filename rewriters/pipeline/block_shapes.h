// Which shapes of blocks are worth timing. They need no compiler.
#pragma once

#include "rewriters/pipeline/variant.h"

namespace warpsmith::rewrite {

/// Those with work, on the variant's sample.
int64_t threadsOf(const Variant &variant);

/// Those other than the variant's own that keep its accesses coalesced. `threadsToFill` is as in SpaceOptions.
std::vector<std::array<int, 3>> otherBlocks(const Variant &variant, int64_t threadsToFill);

/// Schedules that keep the kernel, one for each shape into which the sample's threads divide.
std::vector<Schedule> regroupingSeeds(const ir::Kernel &kernel, const ir::Sample &sample, Schedule base,
                                      int64_t threadsToFill);

} // namespace warpsmith::rewrite
