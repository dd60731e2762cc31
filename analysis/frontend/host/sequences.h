// Finds runs of launches between which the host does nothing that depends on them.
#pragma once

#include "analysis/frontend/host/wrappers.h"

namespace warpsmith::frontend::host {

/// Why the launch cannot be left with an object that is declared before `statement`.
std::optional<Reason> whyNotHeld(const Index &index, const Launch &launch, const SiteRef &where, const Stmt &statement);

/// Fills in the program's `sequences` and `interruptions`. The functions that they take to be blind go into `followed`.
void findSequences(const Index &index, HostProgram &program, std::set<const FunctionDecl *> &followed);

} // namespace warpsmith::frontend::host
