// A winner may fix an argument that it gains nothing from, and would then turn away every other value of it.
#pragma once

#include "tool/tune/gpu_bench.h"

namespace warpsmith::tool {

/// Makes variable again each size that the choice is as fast without. Small values, such as radii, stay fixed.
/// Returns a general variant, if one is nearly as fast without a size that the choice keeps.
std::optional<Choice> freeNeedlessSizes(const Workplace &place, const rewrite::SpaceOptions &space, Choice &choice,
                                        BudgetClock::time_point deadline);

} // namespace warpsmith::tool
