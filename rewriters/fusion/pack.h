// pack: keeps a buffer that only two nests see in the narrowest type that holds its values exactly.
#pragma once

#include "rewriters/fusion/nest.h"

namespace warpsmith::rewrite {

/// Changes the accesses of both nests, and returns the new element type. Throws Refusal.
ir::Type packBuffer(Program &work, Nest &producer, Nest &consumer, const ir::Var &buffer);

} // namespace warpsmith::rewrite
