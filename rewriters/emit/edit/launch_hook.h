// Launches in a header that the output includes, and so cannot edit, are caught in the call that nvcc makes for each.
#pragma once

#include "rewriters/emit/edit/launcher.h"

namespace warpsmith::rewrite {

/// Code for the end of the file. It is empty if no launcher has a site in a header.
std::string printLaunchHook(const std::vector<Launcher> &launchers, const Naming &naming);

} // namespace warpsmith::rewrite
