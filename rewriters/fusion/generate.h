// Turns a nest back into a plain kernel, with the launch that covers it.
#pragma once

#include "rewriters/fusion/nest.h"

namespace warpsmith::rewrite {

/// `geometry` is the last stage's, which a nest without axes keeps. Throws Refusal if CUDA has no grid for it.
GeneratedLaunch generateLaunch(Program &work, const Nest &nest, const StageVariables &geometry,
                               const std::set<std::string> &macros);

/// `wanted`, with a number if it is in `taken`.
std::string freeName(const std::string &wanted, const std::set<std::string> &taken);

} // namespace warpsmith::rewrite
