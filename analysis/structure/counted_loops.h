// Finds the While loops that count, however they are spelled, and makes them For loops.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::structure {

/// What `#pragma unroll` says about the loop at each location, by Location::text.
using UnrollingHints = std::map<std::string, ir::Unrolling>;

/// The new loops still update the user's own counters, in case these are read later, so tidy afterwards. Helper
/// variables are added to `temporaries`. A loop is assumed to end, and signed counters not to overflow.
void recognizeCountedLoops(ir::Block &body, const UnrollingHints &hints, ir::VarSet &temporaries);

} // namespace warpsmith::structure
