// pack: keeps a buffer that only two nests see in the narrowest type that holds its values exactly, or in
// half precision if `mayHalve` and they cannot overflow it.
#pragma once

#include "rewriters/program/stage_nest.h"

namespace warpsmith::rewrite {

/// Changes the accesses of both nests, and returns the name of the new element type. Throws Refusal.
std::string_view packBuffer(Program &work, Nest &producer, Nest &consumer, const ir::Var &buffer, bool mayHalve);

} // namespace warpsmith::rewrite
