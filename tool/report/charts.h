// The figures of the report's page. Each is empty if there is nothing to show.
#pragma once

#include "tool/report/report.h"

namespace warpsmith::tool {

/// Each kernel before and after, under the device's roofs.
std::string rooflineChart(const Report &report);
std::string timeChart(const Report &report);
/// The time of the fastest candidate's code with each block shape that was tried.
std::string blockHeatMap(const KernelReport &kernel);
/// For each rewrite, the best time without it over the best time with it.
std::string contributionChart(const KernelReport &kernel);

} // namespace warpsmith::tool
