// Lets a consumer compute what it needs of a producer's results itself. Once a thread has a tile of outputs, they share
// that work, and the tiles of the producer that neighbouring threads compute overlap.
#pragma once

#include "rewriters/program/stage_nest.h"

namespace warpsmith::rewrite {

/// Replaces the consumer's loads of all that the producer writes. Returns the work that this adds for each of the
/// producer's points, roughly in loads. `producerStays` says whether it also runs as before. Throws Refusal.
double recomputeProducer(Program &work, const Nest &producer, Nest &consumer, bool producerStays);

} // namespace warpsmith::rewrite
