// Turns a nest back into a plain kernel, with the launch that covers it.
#pragma once

#include "rewriters/program/stage_nest.h"

namespace warpsmith::rewrite {

/// `geometry` is the last stage's, which a nest without axes keeps. Throws Refusal if CUDA has no grid for it.
GeneratedLaunch generateLaunch(Program &work, const Nest &nest, const StageVariables &geometry,
                               const std::set<std::string> &macros);

/// Gives a launch that has its body, grid and block the parameters that the body names, and its sample.
void completeLaunch(const Program &work, GeneratedLaunch &launch, const std::set<std::string> &macros);

/// The plan's checks, and the definitions that they or `needed` rest on, in the stage's variables for its geometry.
HostPlan stepsNeededFor(ir::VarSet needed, const HostPlan &plan, const StageVariables &geometry);

/// Gives a chain that has its launches the checks that `work` gathered, the definitions that either needs or that
/// are `needed` anyway, and the sample of its stages' variables.
void completeChain(const Program &work, const StageVariables &geometry, Chain &chain, ir::VarSet needed = {});

/// `wanted`, with a number if it is in `taken`.
std::string freeName(const std::string &wanted, const std::set<std::string> &taken);

} // namespace warpsmith::rewrite
