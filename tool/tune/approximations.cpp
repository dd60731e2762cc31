#include "tool/tune/approximations.h"

#include "support/text.h"
#include "tool/tune/space.h"

#include <algorithm>

namespace warpsmith::tool {
namespace {

using rewrite::Numerics;
using rewrite::Rewrite;
using rewrite::Schedule;

const rewrite::RewriteSet kApproximating{Rewrite::Demote, Rewrite::Intrinsics, Rewrite::Strength};
/// A smaller gain is not worth telling of.
constexpr double kLeastHint = 1.15;
constexpr size_t kMostHintedAlone = 6;

runtime::Tolerance inexact(const Workplace &place) { return {false, place.session.options.tolerance}; }

/// Nothing if it is within the tolerance on all of them.
std::string missOf(const Workplace &place, const Candidate &candidate, const std::vector<Probe> &probes) {
  if (!candidate.failure.empty()) return candidate.failure;
  if (!candidate.launch) return "its checks turn the launch away";
  for (const Probe &probe : probes) {
    const std::optional<runtime::Launch> launch = place.replay.launchOf(candidate, probe.sample);
    if (!launch || !place.replay.canJudge(probe)) continue;
    const runtime::Verdict verdict = place.replay.verify(probe, *launch, inexact(place));
    if (!verdict.passed()) return verdict.failure;
  }
  return "";
}

/// The favourite seed of the strictest numerics that allow tensor cores, if the present ones do not.
std::optional<Schedule> looserForTensorCores(const Workplace &place, Numerics present) {
  rewrite::SpaceOptions space = spaceOptionsFor(place.session, place.job);
  space.approximations.emplace();
  if (!space.allowed.contains(Rewrite::Tensor)) return std::nullopt;
  const ir::Kernel &kernel = *place.job.kernel;
  Schedule probe{.rewrites = {Rewrite::Unstage, Rewrite::Coalesce, Rewrite::Promote, Rewrite::Tensor},
                 .architecture = space.architecture};
  for (const Numerics numerics : {Numerics::Exact, Numerics::Reorder, Numerics::Fast}) {
    space.numerics = probe.numerics = numerics;
    if (!rewrite::applySchedule(kernel, place.launch.sample, probe).applied.contains(Rewrite::Tensor)) continue;
    const Schedule favourite = rewrite::seedSchedules(kernel, place.launch.sample, space).front();
    return numerics > present && favourite.has(Rewrite::Tensor) ? std::optional(favourite) : std::nullopt;
  }
  return std::nullopt;
}

} // namespace

std::set<std::string> findApproximations(const Workplace &place, const rewrite::SpaceOptions &space) {
  // They are tried on the kernel as written, so that nothing else can explain an error.
  Schedule plain{.numerics = Numerics::Fast};
  for (const Rewrite rewrite : kApproximating)
    if (space.allowed.contains(rewrite) || space.forced.contains(rewrite)) plain.rewrites.insert(rewrite);
  std::set<std::string> all, kept;
  const auto located = rewrite::applySchedule(*place.job.kernel, place.launch.sample, plain).approximations;
  for (const auto &entry : located) all.insert(entry.first);
  if (all.empty()) return all;

  const Phase phase(place.session.console, "find the approximations");
  const std::vector<Probe> probes = allProbes(place.job, place.launch, place.replay);
  const auto missWith = [&](const std::set<std::string> &approximations) {
    plain.approximations = approximations;
    return missOf(place, place.builder.order(*place.job.kernel, place.launch.sample, plain).take(), probes);
  };
  if (missWith(all).empty()) return all;
  for (const std::string &name : all) {
    kept.insert(name);
    const std::string miss = missWith(kept);
    place.session.console.log(concat("  ", name, ": ", miss.empty() ? "within the tolerance" : miss));
    if (miss.empty()) continue;
    kept.erase(name);
    place.job.report.keptExact.push_back({concat(name, ": ", miss), located.at(name)});
  }
  return kept;
}

void findHints(const Workplace &place, const Schedule &schedule, const Candidate *kept) {
  const ir::Kernel &kernel = *place.job.kernel;
  const ir::Sample &sample = place.launch.sample;
  std::vector<std::pair<Hint, Order>> trials;
  const auto offer = [&](std::string change, const Location &where, const Schedule &looser) {
    trials.emplace_back(Hint{std::move(change), where, kNumericsNames.at(static_cast<size_t>(looser.numerics))},
                        place.builder.order(kernel, sample, looser));
  };
  Schedule looser = schedule;
  looser.numerics = Numerics::Reorder;
  const rewrite::Variant reordered = rewrite::applySchedule(kernel, sample, looser);
  const bool couldReorder =
      reordered.applied.contains(Rewrite::ParallelReduce) || (kept && reordered.applied != kept->variant.applied);
  if (schedule.numerics == Numerics::Exact && couldReorder) offer("reordering its float sums", kernel.location, looser);

  if (const auto tensor = looserForTensorCores(place, schedule.numerics))
    offer("using tensor cores", kernel.location, *tensor);

  for (const Rewrite rewrite : kApproximating)
    if (place.session.options.allowed.contains(rewrite)) looser.rewrites.insert(rewrite);
  looser.numerics = Numerics::Fast;
  const auto approximations = rewrite::applySchedule(kernel, sample, looser).approximations;
  if (approximations.size() > 1) offer("all its approximations together", kernel.location, looser);
  for (const auto &[name, where] : approximations) {
    looser.approximations = {{name}};
    if (approximations.size() <= kMostHintedAlone) offer(name, where, looser);
  }
  if (trials.empty()) return;

  const Phase phase(place.session.console, "try looser numerics");
  const Probe probe = place.launch.probe(runtime::Data::Captured);
  const auto timeOf = [&](const runtime::Launch &launch) { return place.session.gpu->time(launch).medianMs; };
  const double nowMs = timeOf(kept ? *place.replay.launchOf(*kept, sample) : place.replay.original(sample));
  double reorderedGain = 1;
  for (auto &[hint, order] : trials) {
    const Candidate candidate = order.take();
    const double ms = missOf(place, candidate, {probe}).empty() ? timeOf(*place.replay.launchOf(candidate, sample)) : 0;
    hint.speedup = ms > 0 ? nowMs / ms : 0;
    // `fast` reorders too, and an approximation is not to get the credit for that.
    if (hint.speedup < kLeastHint * reorderedGain) continue;
    if (candidate.variant.schedule.numerics == Numerics::Reorder) reorderedGain = hint.speedup;
    place.job.report.hints.push_back(hint);
  }
  std::ranges::stable_sort(place.job.report.hints, std::greater{}, &Hint::speedup);
}

} // namespace warpsmith::tool
