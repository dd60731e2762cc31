// Finds loops whose launches can go into a queue, and the statements in them before which it has to be emptied.
#pragma once

#include "analysis/frontend/host/index.h"

namespace warpsmith::frontend::host {

/// Fills in the program's `heldLoops` and `unheldLoops`. The functions that they take to be blind go into `followed`.
void findHeldLoops(const Index &index, HostProgram &program, std::set<const FunctionDecl *> &followed);

} // namespace warpsmith::frontend::host
