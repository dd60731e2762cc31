// Gives the index analysis bounds for the counters of loops that may leave early, which it knows nothing of otherwise.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::rewrite {

/// The body with such loops as counted ones that make all their trips. It makes every access that the body does, and
/// more, so it serves for bounds and is never run.
ir::Block withAllTrips(ir::Block body);

} // namespace warpsmith::rewrite
