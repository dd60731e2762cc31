#include "tool/tune/free_sizes.h"

namespace warpsmith::tool {
namespace {

constexpr int64_t kSmallestSize = 10;
/// What serving other sizes may cost.
constexpr double kMostSlowdown = 1.05;

Probe withVariable(Probe probe, const ir::Var &size) {
  probe.sample.changing.insert(size);
  return probe;
}

} // namespace

void freeNeedlessSizes(const Workplace &place, const rewrite::SpaceOptions &space, Choice &choice,
                       BudgetClock::time_point deadline) {
  const rewrite::Schedule schedule = choice.variant().schedule;
  const Times fixed = choice.times.value();
  std::vector<ir::Var> sizes;
  for (const auto &[parameter, value] : choice.variant().specialized)
    if (!ir::isMemory(parameter) && value.bits >= kSmallestSize) sizes.push_back(parameter);
  for (const ir::Var &size : sizes)
    place.builder.anticipate(*place.job.kernel, withVariable(choice.tunedOn, size).sample, {schedule});

  for (const ir::Var &size : sizes) {
    if (BudgetClock::now() > deadline) return;
    const Probe target = withVariable(choice.tunedOn, size);
    GpuBench bench(place, target, space, fixed.beforeMs, deadline);
    const std::vector<Trial> trials = bench.measure({schedule});
    if (trials.empty() || trials[0].ms > fixed.afterMs * kMostSlowdown || !bench.verifyThoroughly(trials[0])) continue;
    const std::vector<Lap> laps = bench.race(trials);
    if (!beats(laps.at(1), laps.at(0))) continue;
    place.session.console.log("  it is as fast for any " + size->name);
    choice.candidate = bench.candidateOf(trials[0]);
    choice.tunedOn = target;
    choice.times = Times{laps[0].ms, laps[1].ms};
  }
}

} // namespace warpsmith::tool
