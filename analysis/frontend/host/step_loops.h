// Finds loops that launch one kernel on buffers that change from trip to trip, as time steps do.
#pragma once

#include "analysis/frontend/host/index.h"

namespace warpsmith::frontend::host {

/// Fills in the program's `stepLoops`, and adds what rules out others to its `interruptions`.
void findStepLoops(const Index &index, HostProgram &program, std::set<const FunctionDecl *> &followed);

} // namespace warpsmith::frontend::host
