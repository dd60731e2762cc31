// Removes scalars and assignments whose values nothing reads, and the branches that this leaves empty.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::structure {

void removeDeadCode(ir::Block &body);

} // namespace warpsmith::structure
