// Finds the loops that copy and launch, and decides whether the host could tell if their copies ended late.
#pragma once

#include "analysis/frontend/host/index.h"

namespace warpsmith::frontend::host {

std::vector<CopyLoop> findCopyLoops(const Index &index, std::set<const FunctionDecl *> &followed);

} // namespace warpsmith::frontend::host
