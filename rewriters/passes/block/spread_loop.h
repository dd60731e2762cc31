// Shares the trips of one loop among the lanes of a warp, all of which run the code around it.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// The code that replaces the loop, or why there is none. Updates whose order matters are made by every lane, in
/// that order, from terms that the lanes computed side by side.
std::variant<ir::Block, std::string> spreadLoop(Program &program, const Facts &known, const ir::For &loop);

} // namespace warpsmith::rewrite
