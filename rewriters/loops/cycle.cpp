#include "rewriters/loops/cycle.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

constexpr size_t kLongestCycle = 12;

bool repeats(const Step &earlier, const Step &later) {
  const ir::Sample &one = earlier.stage.sample, &other = later.stage.sample;
  return earlier.kernel == later.kernel && one.grid == other.grid && one.block == other.block &&
         std::ranges::all_of(one.values, [&](const auto &entry) {
           return !ir::isMemory(entry.first) || entry.second.bits == other.values.at(entry.first).bits;
         });
}

Cycle cycleOf(std::span<const Step> stretch, size_t length) {
  Cycle cycle(stretch.begin(), stretch.begin() + static_cast<ptrdiff_t>(length));
  for (size_t at = length; at < stretch.size(); ++at) {
    ir::Sample &first = cycle[at % length].stage.sample;
    for (const auto &[parameter, value] : stretch[at].stage.sample.values)
      if (value.bits != first.values.at(parameter).bits) first.changing.insert(parameter);
  }
  return cycle;
}

} // namespace

Cycle findCycle(const std::vector<std::vector<Step>> &runs) {
  std::span<const Step> best;
  size_t bestLength = 0;
  for (size_t length = 1; length <= kLongestCycle; ++length) {
    for (const std::vector<Step> &run : runs) {
      for (size_t begin = 0, end = length; begin + 2 * length <= run.size(); end = std::max(end, ++begin + length)) {
        while (end < run.size() && repeats(run[end - length], run[end])) ++end;
        if (end - begin < 2 * length || end - begin <= best.size()) continue;
        best = std::span(run).subspan(begin, end - begin);
        bestLength = length;
      }
    }
  }
  return cycleOf(best, bestLength);
}

} // namespace warpsmith::rewrite
