// Races that tracing can see.
#pragma once

#include "analysis/ir/evaluate.h"
#include "analysis/ir/stmt.h"

namespace warpsmith::model {

/// Two threads that touch one address with no barrier between them, one of them by a plain store. Only threads near
/// the corners and the middle of the grid are traced, and what depends on data is ignored, so finding nothing proves
/// nothing. Threads that store the same value do not race.
std::optional<Reason> findRace(const ir::Kernel &kernel, const ir::Sample &sample);

} // namespace warpsmith::model
