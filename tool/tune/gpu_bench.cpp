// Every candidate gets one line in the verbose log, whatever becomes of it.
#include "tool/tune/gpu_bench.h"

#include "rewriters/pipeline/passes.h"
#include "tool/report/numbers.h"
#include "tool/report/summary.h"
#include "tool/tune/races.h"
#include "tool/tune/space.h"

#include <ranges>

namespace warpsmith::tool {
namespace {

using namespace std::chrono_literals;

/// Beyond what the original spills.
constexpr unsigned kMostSpillBytes = 256;
/// With more, a multiprocessor holds under twelve warps, and a larger tile would spill.
constexpr unsigned kMostRegistersToGrow = 168;
/// Every compile gets this long before its round moves on without it.
constexpr auto kPatience = 1500ms;
/// The first seed gets this long, also past the deadline.
constexpr auto kPatienceForFavourite = 8s;
/// How far past its deadline a search waits for its first candidate.
constexpr auto kOvertime = 60s;
/// Of the best time, for a candidate whose neighbours are compiled on a guess.
constexpr double kLeadersRange = 1.1;

uint64_t roundUp(uint64_t value, uint64_t step) { return (value + step - 1) / step * step; }

/// Registers are handed out eight to a thread and for four warps at a time.
bool blockHasRegisters(const rewrite::ConcreteLaunch &launch, unsigned registers) {
  constexpr uint64_t perBlock = 65536;
  const uint64_t threads = uint64_t{launch.block[0]} * launch.block[1] * launch.block[2];
  return roundUp(threads, 128) * roundUp(registers, 8) <= perBlock;
}

std::string shape(const std::array<uint32_t, 3> &extents) {
  return concat(extents[0], "x", extents[1], "x", extents[2]);
}

/// Equal for candidates that would do the very same thing.
std::string fingerprint(const std::filesystem::path &cubin, const rewrite::ConcreteLaunch &launch) {
  std::string text = concat(cubin, shape(launch.grid), " ", shape(launch.block), " ", launch.sharedBytes);
  for (const ir::Scalar &argument : launch.arguments) text += concat(" ", argument.bits);
  return text;
}

} // namespace

GpuBench::GpuBench(const Workplace &place, Probe target, rewrite::SpaceOptions space, double originalMs,
                   BudgetClock::time_point deadline)
    : place_(place), target_(std::move(target)), space_(std::move(space)), originalMs_(originalMs), bestMs_(originalMs),
      deadline_(deadline) {}

std::vector<rewrite::Schedule> GpuBench::neighbours(const Trial &trial) {
  const Candidate &candidate = candidateOf(trial);
  return rewrite::neighbourSchedules(candidate.variant, space_, candidate.resources.registers <= kMostRegistersToGrow);
}

std::vector<rewrite::Schedule> GpuBench::blockShapes(const Trial &trial) {
  return rewrite::blockSchedules(candidateOf(trial).variant, space_);
}

std::vector<Trial> GpuBench::measure(const std::vector<rewrite::Schedule> &schedules) {
  const Phase phase(place_.session.console, concat("round of ", counted(schedules.size(), "schedule")));
  // What an earlier round gave up on is taken if it is ready, and not waited for again.
  std::vector<Order> late = std::exchange(pending_, {});
  for (Order &order : late)
    if (order.ready()) pending_.push_back(std::move(order));
  for (const rewrite::Schedule &schedule : schedules)
    pending_.push_back(place_.builder.order(*place_.job.kernel, target_.sample, schedule));
  const size_t stragglers = std::max<size_t>(1, pending_.size() / 4);
  const BudgetClock::time_point start = BudgetClock::now();
  BudgetClock::time_point giveUp = deadline_;
  std::vector<Trial> trials;
  // The first seed is the model's favourite, and what compiles sooner is often trivial.
  bool awaitsFavourite = measured_.empty();
  while (!pending_.empty() &&
         BudgetClock::now() < (measured_.empty() || awaitsFavourite ? deadline_ + kOvertime : deadline_)) {
    awaitsFavourite = awaitsFavourite && BudgetClock::now() < start + kPatienceForFavourite;
    if (const auto ready = std::ranges::find_if(pending_, &Order::ready); ready != pending_.end()) {
      awaitsFavourite = awaitsFavourite && ready != pending_.begin();
      Candidate candidate = ready->take();
      pending_.erase(ready);
      if (const std::optional<Trial> trial = judge(std::move(candidate))) trials.push_back(*trial);
      continue;
    }
    if (pending_.size() * 2 <= schedules.size()) anticipateClimb(trials);
    const BudgetClock::time_point now = BudgetClock::now();
    if (pending_.size() <= stragglers && !measured_.empty() && !awaitsFavourite) {
      giveUp = std::min(giveUp, std::max<BudgetClock::time_point>(start + kPatience, now + (now - start) / 2));
      if (now > giveUp) break;
    }
    std::this_thread::sleep_for(2ms);
  }
  if (!pending_.empty())
    place_.session.console.log(concat("  not waiting for ", counted(pending_.size(), "candidate")));
  return trials;
}

/// The leaders so far are likely to be those that the next round climbs from.
void GpuBench::anticipateClimb(std::vector<Trial> trials) {
  if (!place_.session.pool.hasCoresToSpare()) return;
  std::ranges::sort(trials, {}, &Trial::ms);
  for (const Trial &trial : trials | std::views::take(2))
    if (trial.ms <= bestMs_ * kLeadersRange && anticipated_.insert(trial.code).second)
      place_.builder.anticipate(*place_.job.kernel, target_.sample, neighbours(trial));
}

std::optional<Trial> GpuBench::judge(Candidate candidate) {
  place_.job.findings.note(candidate.variant);
  if (const std::string reason = candidate.failure.empty() ? whySkip(candidate) : ""; !reason.empty()) {
    log(candidate, "skipped: " + reason);
    return std::nullopt;
  }
  ++place_.job.report.candidatesTried;
  std::string failure = candidate.failure;
  const std::optional<runtime::Launch> launch =
      failure.empty() ? place_.replay.launchOf(candidate, target_.sample) : std::nullopt;
  if (launch) failure = place_.replay.verify(target_, *launch, place_.session.tolerance()).failure;
  if (launch && failure.empty()) {
    const runtime::Timing timing = place_.session.gpu->time(*launch);
    if (timing.failure.empty()) return accept(std::move(candidate), timing.medianMs);
    failure = "while being timed: " + timing.failure;
  }
  fail(candidate, failure);
  return std::nullopt;
}

std::string GpuBench::whySkip(const Candidate &candidate) {
  if (!candidate.launch) return "its checks turn the launch away";
  if (candidate.variant.applied.empty()) return "it is the original";
  if (!blockHasRegisters(*candidate.launch, candidate.resources.registers)) return "too many registers for its block";
  if (candidate.resources.spillBytes > place_.job.report.before.spillBytes.value_or(0) + kMostSpillBytes &&
      forcedIn(candidate.variant, place_.session.options) == 0)
    return "it spills too much";
  // Rewrites that change nothing still count when they are forced.
  const size_t forced = forcedIn(candidate.variant, place_.session.options);
  return launchesSeen_.insert(concat(forced, fingerprint(candidate.cubin, *candidate.launch))).second ? ""
                                                                                                      : "duplicate";
}

Trial GpuBench::accept(Candidate candidate, double ms) {
  log(candidate, concat(significant(ms), " ms, ", decimal(originalMs_ / ms, 2), "x"));
  Job &job = place_.job;
  for (const auto &entry : candidate.variant.applied) {
    double &best = job.findings.bestSpeedup[entry.first];
    best = std::max(best, originalMs_ / ms);
  }
  bestMs_ = std::min(bestMs_, ms);
  place_.session.console.tick(concat("tuning ", job.source->displayName, ": ",
                                     counted(job.report.candidatesTried, "candidate"), ", ",
                                     describe(Times{originalMs_, bestMs_})));
  const Trial trial{.id = measured_.size(),
                    .code = codes_.emplace(candidate.cubin, codes_.size()).first->second,
                    .ms = ms,
                    .forced = forcedIn(candidate.variant, place_.session.options),
                    .isElaborate = candidate.variant.hasFixedBlock || !candidate.variant.textures.empty()};
  if (job.choices.empty() && &place_.launch == job.launches.data()) {
    TimedCandidate &timed =
        job.report.timed.emplace_back(TimedCandidate{{}, trial.code, candidate.launch.value().block, ms});
    for (const auto &entry : candidate.variant.applied) timed.rewrites.emplace_back(rewrite::nameOf(entry.first));
  }
  measured_.push_back(std::move(candidate));
  return trial;
}

bool GpuBench::verifyThoroughly(const Trial &trial) {
  const Phase phase(place_.session.console, "verify a finalist");
  const Candidate &candidate = candidateOf(trial);
  size_t passed = 0;
  for (const Probe &probe : allProbes(place_.job, place_.launch, place_.replay)) {
    const std::optional<runtime::Launch> launch = place_.replay.launchOf(candidate, probe.sample);
    if (!launch) continue;
    if (!place_.replay.canJudge(probe)) {
      // In the final check, a race might not show.
      std::erase_if(place_.launch.derived.value(), [&](const Probe &one) { return one.label == probe.label; });
      continue;
    }
    if (const runtime::Verdict verdict = place_.replay.verify(probe, *launch, place_.session.tolerance());
        !verdict.passed()) {
      if (dropIfRacy(place_.session, place_.job, place_.launch, probe)) continue;
      fail(candidate, verdict.failure);
      return false;
    }
    ++passed;
  }
  log(candidate, concat("passed on ", counted(passed, "probe")));
  return true;
}

std::vector<Lap> GpuBench::race(const std::vector<Trial> &trials) {
  const Phase phase(place_.session.console, "race the finalists");
  std::vector<runtime::Launch> launches;
  for (const Trial &trial : trials)
    if (auto launch = place_.replay.launchOf(candidateOf(trial), target_.sample))
      launches.push_back(std::move(*launch));
  std::vector<Lap> laps = place_.replay.race(target_.sample, std::move(launches));
  for (size_t i = 0; i < trials.size(); ++i)
    log(candidateOf(trials[i]), concat(describe(Times{laps.front().ms, laps.at(i + 1).ms}), ", spread ",
                                       decimal(100 * laps.at(i + 1).spread, 1), "%"));
  return laps;
}

void GpuBench::fail(const Candidate &candidate, const std::string &reason) {
  log(candidate, "FAILED " + reason);
  place_.job.report.failures.push_back({describe(candidate.variant), reason});
}

void GpuBench::log(const Candidate &candidate, std::string_view verdict) const {
  const runtime::KernelResources &resources = candidate.resources;
  const std::string geometry =
      candidate.launch ? concat(" grid ", shape(candidate.launch->grid), " block ", shape(candidate.launch->block))
                       : "";
  place_.session.console.log(concat("  ", describe(candidate), geometry, "; ", resources.registers, " registers, ",
                                    resources.spillBytes, " B spilled, ", resources.stackBytes, " B stack, built in ",
                                    decimal(candidate.secondsToBuild, 2), " s: ", verdict));
}

} // namespace warpsmith::tool
