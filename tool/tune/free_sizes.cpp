#include "tool/tune/free_sizes.h"

#include "support/text.h"

namespace warpsmith::tool {
namespace {

constexpr int64_t kSmallestSize = 10;
/// What serving other sizes may cost the winner, and a variant of its own for them.
constexpr double kMostSlowdown = 1.05, kMostSlowdownOfGeneral = 1.5;

Probe withVariable(Probe probe, const ir::Var &size) {
  probe.sample.changing.insert(size);
  return probe;
}

} // namespace

std::optional<Choice> freeNeedlessSizes(const Workplace &place, const rewrite::SpaceOptions &space, Choice &choice,
                                        BudgetClock::time_point deadline) {
  const rewrite::Schedule schedule = choice.variant().schedule;
  const Times fixed = choice.times.value();
  std::vector<ir::Var> sizes;
  for (const auto &[parameter, value] : choice.variant().specialized)
    if (!ir::isMemory(parameter) && value.bits >= kSmallestSize) sizes.push_back(parameter);
  for (const ir::Var &size : sizes)
    place.builder.anticipate(*place.job.kernel, withVariable(choice.tunedOn, size).sample, {schedule});

  std::optional<Choice> general;
  for (const ir::Var &size : sizes) {
    if (BudgetClock::now() > deadline) break;
    Choice freed = general.value_or(choice);
    freed.tunedOn = withVariable(freed.tunedOn, size);
    GpuBench bench(place, freed.tunedOn, space, fixed.beforeMs, deadline);
    const std::vector<Trial> trials = bench.measure({schedule});
    if (trials.empty() || trials[0].ms > fixed.afterMs * kMostSlowdownOfGeneral || !bench.verifyThoroughly(trials[0]))
      continue;
    const std::vector<Lap> laps = bench.race(trials);
    if (!beats(laps.at(1), laps.at(0))) continue;
    freed.candidate = bench.candidateOf(trials[0]);
    freed.times = Times{laps[0].ms, laps[1].ms};
    freed.isGeneral = freed.isGeneral || trials[0].ms > fixed.afterMs * kMostSlowdown;
    place.session.console.log(concat("  it is ", freed.isGeneral ? "nearly " : "", "as fast for any ", size->name));
    if (freed.isGeneral)
      general = std::move(freed);
    else
      choice = std::move(freed);
  }
  return general;
}

} // namespace warpsmith::tool
