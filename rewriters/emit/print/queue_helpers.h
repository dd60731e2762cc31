// The helpers by which a loop's launches are queued, and then made as a graph or several cycles at a time.
#pragma once

#include "rewriters/emit/print/helpers.h"

namespace warpsmith::rewrite {

inline constexpr const char *kLaunchQueue = "launch_queue", *kGraphRunner = "replay_as_graph",
                            *kTiledPasses = "tiled_passes", *kValuesOf = "values_of", *kQueuedMove = "queued_move",
                            *kQueueMoves = "queue_moves";

const std::vector<Helper> &queueHelpers();

} // namespace warpsmith::rewrite
