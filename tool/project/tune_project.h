// `warpsmith tune`: from a command that runs a program to one plan and one report.
#pragma once

#include "tool/project/project.h"
#include "tool/report/console.h"

namespace warpsmith::tool {

struct Tuned {
  std::string summary;
  /// False if a source failed. The plan has the others.
  bool isWhole = true;
};

/// Of `options`, it takes the plan, the reports, the capture, the timeout and `noGpu`. Throws Error or UsageError.
Tuned tuneProject(const Project &project, const Options &options, Console &console);

} // namespace warpsmith::tool
