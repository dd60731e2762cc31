// The seeds come in the model's order of preference, so the first that works is the choice.
#include "tool/tune/model_choice.h"

#include "support/text.h"
#include "tool/tune/assurance.h"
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

struct Favourite {
  std::optional<Candidate> candidate;
  int64_t smallestLaunch = 0;
  /// Why the model passed over the first seed that worked.
  std::string doubt;
};

/// Of the seeds with the most forced rewrites, the first. With none forced, the first that the model is sure of.
Favourite favourite(Session &session, Job &job, const ir::Sample &sample, bool anyAlignment) {
  rewrite::SpaceOptions space = spaceOptionsFor(session, job);
  space.anyAlignment = anyAlignment;
  const Options &options = session.options;
  Favourite best;
  for (const rewrite::Schedule &seed : rewrite::seedSchedules(*job.kernel, sample, space)) {
    std::optional<Candidate> candidate = trySeed(session, job, sample, seed);
    if (!candidate) continue;
    const auto has = [&](rewrite::Rewrite rewrite) { return candidate->variant.applied.contains(rewrite); };
    // A smaller tile further on may fit where this one did not.
    if (seed.tile != std::array{1, 1, 1} && !has(rewrite::Rewrite::Coarsen) && !has(rewrite::Rewrite::ParallelReduce))
      continue;
    if (options.forced.empty()) {
      const std::variant<int64_t, std::string> verdict = assuredFrom(session, job, *candidate, sample);
      if (const auto *smallest = std::get_if<int64_t>(&verdict)) return {std::move(candidate), *smallest};
      if (best.doubt.empty()) best.doubt = std::get<std::string>(verdict);
    } else if (!best.candidate || forcedIn(candidate->variant, options) > forcedIn(best.candidate->variant, options)) {
      best.candidate = std::move(candidate);
      if (forcedIn(best.candidate->variant, options) == options.forced.size()) break;
    }
  }
  return best;
}

/// Returns why the launch gets no variant, or nothing.
std::string chooseFor(Session &session, Job &job, size_t index) {
  const ObservedLaunch &launch = job.launches[index];
  const Favourite first = favourite(session, job, launch.sample, false);
  if (!first.candidate && !first.doubt.empty()) return first.doubt;
  if (!first.candidate) return job.report.failures.empty() ? "no rewrite applies to it" : "every candidate failed";
  if (launch.captured != nullptr && rewrite::launchSize(first.candidate->variant, launch.sample) < first.smallestLaunch)
    return "its launches are too small to count on a gain without measuring it";
  job.choices.push_back({*first.candidate, index, launch.probe(runtime::Data::Captured), first.smallestLaunch});
  if (!first.candidate->variant.needsAlignedRows) return "";
  const Probe odd = oddProbe(job, launch);
  if (const Favourite second = favourite(session, job, odd.sample, true); second.candidate)
    job.choices.push_back({*second.candidate, index, odd, second.smallestLaunch});
  return "";
}

} // namespace

void chooseByModel(Session &session, Job &job) {
  std::vector<std::string> outcomes;
  for (size_t i = 0; i < job.launches.size() && outcomes.size() < kMostSearches; ++i)
    if (servingChoice(job, job.launches[i].sample) == nullptr) outcomes.push_back(chooseFor(session, job, i));
  if (job.choices.empty()) job.leaveAlone(job.doubt.value_or(Reason{outcomes.at(0), job.source->location}));
  sealChoices(job);
}

void surveyRewrites(const Session &session, Job &job) {
  const ir::Sample &sample = job.launches.front().sample;
  for (const rewrite::Schedule &seed : rewrite::seedSchedules(*job.kernel, sample, spaceOptionsFor(session, job)))
    job.findings.note(rewrite::applySchedule(*job.kernel, sample, seed));
}

} // namespace warpsmith::tool
