// The report as text for the terminal.
#pragma once

#include "tool/report/report.h"

namespace warpsmith::tool {

/// A few lines for each kernel: its class, its rewrites, and its time before and after.
std::string optimizeSummary(const Report &report);

/// Each kernel's class with the figures behind it, and what could be rewritten.
std::string analysisSummary(const Report &report);

/// As in "0.325 -> 0.0610 ms".
std::string describe(const Times &times);
std::string describe(const WholeRunReport &run);

/// Of the file's kernels together, each weighted by its captured time. Nothing if none has changed, or a loop has.
std::optional<double> kernelSpeedupOf(const Report &report);
/// What that figure rests on, with a doubt if the launches that were timed are unlike the program's others.
std::string basisOfKernelSpeedup(const Report &report);
/// As in "compute (issue slots), from counters".
std::string classOf(const Profile &profile);

} // namespace warpsmith::tool
