// Checks the rules that the IR's headers state: scopes, types and the form of loops.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::structure {

/// The first rule that `kernel` breaks, if any.
std::optional<Reason> findFlaw(const ir::Kernel &kernel);

} // namespace warpsmith::structure
