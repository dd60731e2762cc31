// Lifts a launch of independent threads to a parallel loop nest over exactly the same threads.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// Fills Nest::axes, and leaves no ThreadIdx or BlockIdx in the body. If the threads cooperate, it changes nothing
/// and returns why.
std::optional<Reason> liftToLoopNest(Program &program);

} // namespace warpsmith::rewrite
