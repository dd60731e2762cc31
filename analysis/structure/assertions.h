// An assertion about a launch's arguments becomes a check in the launcher. If it fails, the original runs and reports
// it.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::structure {

/// The Effect that stands for a failed assertion while a kernel is being lifted.
inline constexpr const char *kFailedAssertion = "__assert_fail";

/// Moves the body's assertions to Kernel::assertions. Returns the place of one that the host cannot check.
std::optional<Location> takeAssertions(ir::Kernel &kernel);

} // namespace warpsmith::structure
