// Decides whether anything but a few launches, in one run of their sequence, can see what a device buffer holds.
#pragma once

#include "analysis/frontend/host/pointers.h"
#include "analysis/frontend/host/wrappers.h"

namespace warpsmith::frontend::host {

/// What else may see the contents. If nothing does, then those launches also get the same geometry and integers each
/// time that they run on one allocation, so no run can read what only an earlier one wrote.
std::optional<Reason> findObserver(const Index &index, const Origin &buffer, const std::vector<Launch> &launches);

} // namespace warpsmith::frontend::host
