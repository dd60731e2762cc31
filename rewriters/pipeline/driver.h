// Runs the table of passes on a program.
#pragma once

#include "rewriters/core/program.h"
#include "rewriters/pipeline/passes.h"

namespace warpsmith::rewrite {

/// For looking inside the pipeline.
struct Inspection {
  /// If there are any, only these passes run, beside the common ones.
  std::set<std::string, std::less<>> only;
  std::function<void(const Pass &, const Program &)> afterPass;
};

/// Runs those that the program's schedule asks for, up to the choice of a launch. If the environment has
/// WARPSMITH_CHECK_IR, a pass that breaks a rule of the IR or of its phase throws std::logic_error.
void runPasses(Program &program, const Inspection &inspection = {});

/// `code` as a kernel whose parameters are all that the launcher and the loops around it define.
ir::Kernel inScope(const Program &program, ir::Block code);

} // namespace warpsmith::rewrite
