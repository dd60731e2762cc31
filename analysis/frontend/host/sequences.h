// Finds runs of launches between which the host does nothing that depends on them.
#pragma once

#include "analysis/frontend/host/index.h"

namespace warpsmith::frontend::host {

/// Fills in the program's `sequences` and `interruptions`.
void findSequences(const Index &index, HostProgram &program);

} // namespace warpsmith::frontend::host
