#include "tool/report/contributions.h"

#include <algorithm>
#include <cmath>

namespace warpsmith::tool {

std::vector<Contribution> contributionsOf(const KernelReport &kernel) {
  std::vector<Contribution> contributions;
  for (const RewriteReport &rewrite : kernel.rewrites) {
    double with = INFINITY, without = INFINITY;
    for (const TimedCandidate &candidate : kernel.timed) {
      double &best = std::ranges::count(candidate.rewrites, rewrite.name) > 0 ? with : without;
      best = std::min(best, candidate.ms);
    }
    if (std::isfinite(with) && std::isfinite(without)) contributions.push_back({rewrite.name, without / with});
  }
  std::ranges::stable_sort(contributions, std::greater{}, &Contribution::gain);
  return contributions;
}

} // namespace warpsmith::tool
