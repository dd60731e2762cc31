// What each rewrite gained in one kernel's search.
#pragma once

#include "tool/report/report.h"

namespace warpsmith::tool {

struct Contribution {
  std::string rewrite;
  /// The best time without it over the best time with it.
  double gain = 0;
};

/// The largest first. A rewrite that all candidates had, or none, has no entry.
std::vector<Contribution> contributionsOf(const KernelReport &kernel);

} // namespace warpsmith::tool
