// Small steps that both ways of choosing variants take.
#include "tool/tune/space.h"

#include "analysis/model/derived_samples.h"

#include <algorithm>

namespace warpsmith::tool {

rewrite::SpaceOptions spaceOptionsFor(const Session &session, const Job &job) {
  constexpr int64_t kBusyThreads = 256;
  rewrite::SpaceOptions space{.allowed = session.options.allowed,
                              .forced = session.options.forced,
                              .computeBound = job.report.before.classification.bound == model::Bound::Compute,
                              .threadsToFill = session.gpu ? session.device.multiprocessors * kBusyThreads : 0,
                              .keepsKernel = job.doubt.has_value(),
                              .sharedPerMultiprocessor = session.device.sharedKibibytes * int64_t{1024},
                              .architecture = session.device.architecture,
                              .numerics = session.options.numerics};
  if (!session.buildsForTensorCores())
    for (rewrite::RewriteSet *rewrites : {&space.allowed, &space.forced}) rewrites->erase(rewrite::Rewrite::Tensor);
  return space;
}

size_t forcedIn(const rewrite::Variant &variant, const Options &options) {
  return static_cast<size_t>(
      std::ranges::count_if(options.forced, [&](rewrite::Rewrite forced) { return variant.applied.contains(forced); }));
}

Choice *servingChoice(Job &job, const ir::Sample &sample) {
  // A variant for odd sizes that is less specialised than the first would be a poor stand-in.
  const auto found = std::ranges::find_if(job.choices, [&](const Choice &choice) {
    const rewrite::Variant &variant = choice.variant();
    return (!variant.schedule.anyAlignment ||
            variant.specialized.size() >= job.choices.front().variant().specialized.size()) &&
           rewrite::launchFor(variant, sample);
  });
  return found == job.choices.end() ? nullptr : &*found;
}

Probe oddProbe(const Job &job, const ObservedLaunch &launch) {
  const std::optional<model::DerivedSample> odd = model::oddSize(*job.kernel, launch.sample);
  return odd ? makeProbe(odd->label, odd->sample, runtime::Data::Captured) : launch.probe(runtime::Data::Captured);
}

void sealChoices(Job &job) {
  // Those for odd sizes accept more, so they come last, and the most general of them at the very end.
  std::ranges::stable_sort(job.choices, {}, [](const Choice &choice) {
    const rewrite::Variant &variant = choice.variant();
    return std::pair(choice.isGeneral, variant.schedule.anyAlignment ? SIZE_MAX - variant.specialized.size() : 0);
  });
  for (Choice &choice : job.choices) {
    if (choice.smallestLaunch == 0) continue;
    rewrite::Schedule schedule = choice.variant().schedule;
    schedule.smallestLaunch = choice.smallestLaunch;
    choice.candidate.variant = rewrite::applySchedule(*job.kernel, choice.tunedOn.sample, schedule);
  }
}

} // namespace warpsmith::tool
