// The commands that read a source file. Both throw Error or UsageError on bad input.
#pragma once

#include "tool/report/report.h"
#include "tool/session/session.h"

namespace warpsmith::tool {

/// Writes the output and the reports.
Report optimize(const Options &options, const Services &services);

/// Writes only the reports.
Report analyze(const Options &options, const Services &services);

} // namespace warpsmith::tool
