// The seeds come in the model's order of preference, so the first that works is the choice.
#include "tool/tune/model_choice.h"

#include "support/text.h"
#include "tool/tune/space.h"

namespace warpsmith::tool {
namespace {

std::optional<Candidate> trySeed(Session &session, Job &job, const ir::Sample &sample, const rewrite::Schedule &seed) {
  Candidate candidate{.variant = {.schedule = seed}};
  try {
    candidate.variant = rewrite::applySchedule(*job.kernel, sample, seed);
    candidate.launch = rewrite::launchFor(candidate.variant, sample);
  } catch (const std::exception &error) {
    job.report.failures.push_back({describe(candidate), concat("it could not be built: ", error.what())});
    return std::nullopt;
  }
  job.findings.note(candidate.variant);
  session.console.log(concat("  ", describe(candidate), candidate.launch ? "" : ": its checks turn the launch away"));
  if (candidate.variant.applied.empty() || !candidate.launch) return std::nullopt;
  return candidate;
}

/// Of the seeds with the most forced rewrites, the first.
std::optional<Candidate> favourite(Session &session, Job &job, const ir::Sample &sample, bool anyAlignment) {
  rewrite::SpaceOptions space = spaceOptionsFor(session, job);
  space.anyAlignment = anyAlignment;
  const Options &options = session.options;
  std::optional<Candidate> best;
  for (const rewrite::Schedule &seed : rewrite::seedSchedules(*job.kernel, sample, space)) {
    std::optional<Candidate> candidate = trySeed(session, job, sample, seed);
    // A smaller tile further on may fit where this one did not.
    if (candidate && seed.tile != std::array{1, 1, 1} &&
        !candidate->variant.applied.contains(rewrite::Rewrite::Coarsen) &&
        !candidate->variant.applied.contains(rewrite::Rewrite::ParallelReduce))
      continue;
    if (candidate && (!best || forcedIn(candidate->variant, options) > forcedIn(best->variant, options)))
      best = std::move(candidate);
    if (best && forcedIn(best->variant, options) == options.forced.size()) break;
  }
  return best;
}

/// Returns why the launch gets no variant, or nothing.
std::string chooseFor(Session &session, Job &job, size_t index) {
  const ObservedLaunch &launch = job.launches[index];
  const std::optional<Candidate> first = favourite(session, job, launch.sample, false);
  if (!first) return job.report.failures.empty() ? "no rewrite applies to it" : "every candidate failed";
  const int64_t smallest = session.options.forced.empty() ? kAssumedSmallestLaunch : 0;
  if (launch.captured != nullptr && rewrite::launchSize(first->variant, launch.sample) < smallest)
    return "its launches are too small to count on a gain without measuring it";
  job.choices.push_back({*first, index, launch.probe(runtime::Data::Captured), smallest});
  if (!first->variant.needsAlignedRows) return "";
  const Probe odd = oddProbe(job, launch);
  if (const std::optional<Candidate> second = favourite(session, job, odd.sample, true))
    job.choices.push_back({*second, index, odd, smallest});
  return "";
}

} // namespace

void chooseByModel(Session &session, Job &job) {
  std::vector<std::string> outcomes;
  for (size_t i = 0; i < job.launches.size() && outcomes.size() < kMostSearches; ++i)
    if (servingChoice(job, job.launches[i].sample) == nullptr) outcomes.push_back(chooseFor(session, job, i));
  if (job.choices.empty()) job.leaveAlone(outcomes.at(0));
  sealChoices(job);
}

void surveyRewrites(const Session &session, Job &job) {
  const ir::Sample &sample = job.launches.front().sample;
  for (const rewrite::Schedule &seed : rewrite::seedSchedules(*job.kernel, sample, spaceOptionsFor(session, job)))
    job.findings.note(rewrite::applySchedule(*job.kernel, sample, seed));
}

} // namespace warpsmith::tool
