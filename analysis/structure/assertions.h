// An assertion about a launch's arguments becomes a check in the launcher. If it fails, the original runs and reports
// it.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::structure {

/// The Effect that stands for a failed assertion.
inline constexpr const char *kFailedAssertion = "__assert_fail";

/// Moves those of the body's assertions that the host can check to Kernel::assertions.
void takeAssertions(ir::Kernel &kernel);

} // namespace warpsmith::structure
