// Removes what cannot affect memory that outlives the thread.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::structure {

/// Removes the variables and private arrays that nothing needs, and says whether there were any. `results` are those
/// that code after the block needs.
bool removeDeadCode(ir::Block &body, const ir::VarSet &results = {});

/// Removes assignments whose values nothing reads, and the branches that this leaves empty. The lifter uses only this:
/// plans are keyed by the lifted kernel, so removing more there would make the stored ones stale.
void removeOverwrittenValues(ir::Block &body);

} // namespace warpsmith::structure
