#include "runtime/worker/stopwatch.h"

#include <algorithm>

namespace warpsmith::runtime {
namespace {

struct Contender {
  const BoundLaunch &launch;
  std::vector<Region> written;
  std::vector<double> samples;
};

/// Loads the code and wakes the GPU's clocks, and shows which regions have to be restored after each run.
std::vector<Region> warmUp(const Arena &arena, const BoundLaunch &launch, Milliseconds limit) {
  launch.run(limit);
  const std::vector<Region> &regions = arena.layout().regions();
  // The widest elements are the quickest to compare.
  std::vector<BufferUse> uses(regions.size());
  for (size_t index = 0; index < regions.size(); ++index)
    if ((regions[index].offset | regions[index].size) % sizeOf(Element::U64) == 0) uses[index].element = Element::U64;
  const std::vector<Mismatch> mismatches = arena.compare(arena.pristine(), uses);
  std::vector<Region> written;
  for (size_t index = 0; index < regions.size(); ++index)
    if (mismatches[index].elements > 0) written.push_back(regions[index]);
  return written;
}

double sample(const Gpu &gpu, const BoundLaunch &launch, bool isWarm, Milliseconds limit) {
  launch.setVariables();
  if (!isWarm) gpu.evictL2();
  return gpu.elapsedMs([&] { launch.enqueue(); }, limit);
}

double quantile(const std::vector<double> &sorted, double share) {
  const double position = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(position);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   position - static_cast<double>(below));
}

Timing summarize(std::vector<double> samples) {
  std::ranges::sort(samples);
  const double median = quantile(samples, 0.5);
  return {.medianMs = median,
          .spread = median > 0 ? (quantile(samples, 0.75) - quantile(samples, 0.25)) / median : 0,
          .samples = static_cast<unsigned>(samples.size())};
}

} // namespace

std::vector<Timing> timeLaunches(const Gpu &gpu, const Arena &arena, const std::vector<BoundLaunch> &launches,
                                 const Repeats &repeats, Milliseconds limit) {
  const auto undo = [&](const Contender &contender) {
    for (const Region &region : contender.written) arena.restore(region);
  };
  arena.restore();
  std::vector<Contender> contenders;
  for (const BoundLaunch &launch : launches) {
    contenders.push_back({launch, warmUp(arena, launch, limit)});
    undo(contenders.back());
  }

  const double budgetMs = repeats.budgetMs * static_cast<double>(launches.size());
  double spentMs = 0;
  for (unsigned round = 0; round < std::max(repeats.least, 1U) || (round < repeats.most && spentMs < budgetMs); ++round)
    for (Contender &contender : contenders) {
      spentMs += contender.samples.emplace_back(sample(gpu, contender.launch, repeats.isWarm, limit));
      undo(contender);
    }

  std::vector<Timing> timings;
  for (const Contender &contender : contenders) timings.push_back(summarize(contender.samples));
  return timings;
}

} // namespace warpsmith::runtime
