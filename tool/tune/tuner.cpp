// One search for each launch that no earlier winner serves, and a shorter one for its odd sizes.
#include "tool/tune/tuner.h"

#include "tool/report/numbers.h"
#include "tool/report/summary.h"
#include "tool/session/profile.h"
#include "tool/tune/advice.h"
#include "tool/tune/approximations.h"
#include "tool/tune/free_sizes.h"
#include "tool/tune/space.h"

namespace warpsmith::tool {
namespace {

/// A launch this short is all latency.
constexpr double kShortestMs = 0.004;
/// Of its kernel's time, for a launch other than the first to get a search.
constexpr double kLeastLaunchShare = 0.02;
/// Of DRAM's nominal rate, and of a launch's time. A plain copy gets only a few points more.
constexpr double kReachableBandwidth = 0.85, kReachableFloor = 0.82;
constexpr SearchLimits kFullSearch{.rounds = 4, .climbers = 2, .finalists = 3};
constexpr SearchLimits kShortSearch{.rounds = 2, .climbers = 1, .finalists = 2};

class Tuner {
public:
  Tuner(Session &session, Builder &builder, Job &job, BudgetClock::time_point deadline, const Job *sibling)
      : session_(session), builder_(builder), job_(job), sibling_(sibling), deadline_(deadline),
        space_(spaceOptionsFor(session, job)) {}

  void run() {
    for (size_t i = 0; i < job_.launches.size(); ++i) {
      if (!job_.launches[i].obstacle.empty()) continue;
      if (Choice *serving = servingChoice(job_, job_.launches[i].sample)) {
        referenceOf(placeOf(i), runtime::Data::Captured);
        guardSmallLaunch(*serving, placeOf(i));
      } else if (deservesSearch(job_.launches[i])) {
        tuneLaunch(i);
      }
    }
    serveOtherValues();
    serveOtherSizes();
    if (job_.choices.empty()) {
      job_.leaveAlone(job_.doubt.value_or(Reason{setbacks_.at(0), job_.source->location}));
      const std::array<uint32_t, 3> grid = job_.launches.front().whole().grid;
      if (!job_.report.isGenerated && !forcing())
        job_.report.advice = adviceFor(job_.report, uint64_t{grid[0]} * grid[1] * grid[2], session_.device);
    }
    sealChoices(job_);
  }

private:
  Workplace placeOf(size_t launch) {
    return {session_, builder_, job_, job_.launches[launch], replayOf(session_, job_, job_.launches[launch])};
  }

  bool forcing() const { return !session_.options.forced.empty(); }

  bool hasTime() const { return BudgetClock::now() < deadline_; }

  rewrite::Schedule asSeed(const Choice &choice) const {
    rewrite::Schedule schedule = choice.variant().schedule;
    schedule.smallestLaunch = 0;
    schedule.approximations = space_.approximations;
    return schedule;
  }

  std::vector<size_t> unservedLaunches() const {
    std::vector<size_t> unserved;
    for (size_t i = 0; i < job_.launches.size(); ++i)
      if (job_.launches[i].obstacle.empty() && !job_.pathFor(job_.launches[i].sample)) unserved.push_back(i);
    return unserved;
  }

  void serveOtherSizes() {
    if (!forOtherSizes_ || job_.choices.back().isGeneral) return;
    // What has since proved too small for the winner would come to this variant next.
    forOtherSizes_->smallestLaunch =
        std::ranges::find(job_.choices, forOtherSizes_->launch, &Choice::launch)->smallestLaunch;
    const std::vector<size_t> unserved = unservedLaunches();
    job_.choices.push_back(std::move(*forOtherSizes_));
    for (const size_t launch : unserved) guardSmallLaunch(job_.choices.back(), placeOf(launch));
  }

  /// An argument that was seen with several values may take others, so a last variant leaves it variable.
  void serveOtherValues() {
    ir::VarSet varying;
    for (const Choice &choice : job_.choices) {
      const ir::VarSet own = varyingIn(choice);
      if (own.empty()) return;
      varying.insert(own.begin(), own.end());
    }
    if (varying.empty() || forcing() || !hasTime()) return;
    const std::vector<size_t> unserved = unservedLaunches();
    const Workplace place = placeOf(unserved.empty() ? job_.choices.front().launch : unserved.front());
    if (!referenceObstacle(place).empty()) return;
    Probe target = place.launch.probe(runtime::Data::Captured);
    target.sample.changing.insert(varying.begin(), varying.end());
    std::vector<rewrite::Schedule> seeds = rewrite::seedSchedules(*job_.kernel, target.sample, space_);
    seeds.push_back(asSeed(job_.choices.front()));
    if (!searchOn(place, target, space_, seeds, kShortSearch)) return;
    job_.choices.back().isGeneral = true;
    for (const size_t launch : unserved) guardSmallLaunch(job_.choices.back(), placeOf(launch));
  }

  /// The arguments that it fixes, and that some launch passes another value for.
  ir::VarSet varyingIn(const Choice &choice) const {
    ir::VarSet varying;
    for (const auto &entry : choice.variant().specialized)
      for (const ObservedLaunch &launch : job_.launches)
        if (!ir::isMemory(entry.first) && launch.sample.values.contains(entry.first) &&
            launch.sample.values.at(entry.first) != choice.tunedOn.sample.values.at(entry.first))
          varying.insert(entry.first);
    return varying;
  }

  /// Whether DRAM is as busy as it gets, with no more than the bytes that the launch has to move.
  bool isAtRoofline(const Workplace &place, double originalMs, double floorMs) const {
    const std::optional<model::Counters> &counters = job_.report.before.counters;
    return job_.choices.empty() && &place.launch == job_.launches.data() && counters &&
           counters->dram >= 100 * kReachableBandwidth && floorMs >= originalMs * kReachableFloor &&
           floorMs <= originalMs;
  }

  bool deservesSearch(const ObservedLaunch &launch) const {
    if (searches_ == 0) return true;
    if (searches_ == kMostSearches) return false;
    if (forcing()) return true;
    double totalMs = 0;
    for (const ObservedLaunch &other : job_.launches) totalMs += other.captured->totalMs;
    // A winner here would also take the launch on which that variant lost.
    const auto lostOnItsLike = [&](const rewrite::Variant &loser) {
      return rewrite::launchFor(loser, launch.sample).has_value();
    };
    return hasTime() && launch.captured->totalMs >= totalMs * kLeastLaunchShare &&
           std::ranges::none_of(losers_, lostOnItsLike);
  }

  /// A race on any launch rules out the whole kernel, and throws.
  static const runtime::CaseResult &referenceOf(const Workplace &place, runtime::Data data) {
    const Probe probe = place.launch.probe(data);
    const runtime::CaseResult &result = place.replay.reference(probe);
    if (result.failure.empty() && !result.deterministic)
      throw Error(concat("its threads race: two runs of the original disagree on ", probe.label,
                         result.selfDisagreement.empty() ? "" : ": " + result.selfDisagreement.front().text));
    return result;
  }

  /// Why the original's result cannot serve as a reference, or nothing.
  static std::string referenceObstacle(const Workplace &place) {
    bool writes = false;
    for (const runtime::Data data : {runtime::Data::Captured, runtime::Data::Scrambled}) {
      const runtime::CaseResult &result = referenceOf(place, data);
      if (!result.failure.empty() && data == runtime::Data::Captured)
        return "its captured launch fails when replayed: " + result.failure;
      writes = writes || (result.failure.empty() && result.writes);
    }
    return writes ? "" : "its replayed launch changes no memory, so there is nothing to verify a rewrite by";
  }

  void tuneLaunch(size_t index) {
    const Workplace place = placeOf(index);
    place.launch.obstacle = referenceObstacle(place);
    if (!place.launch.obstacle.empty()) {
      setback(place.launch.obstacle);
      return;
    }
    const bool isFirst = searches_++ == 0, isFast = space_.numerics == rewrite::Numerics::Fast;
    if (isFirst && isFast) space_.approximations = findApproximations(place, space_);
    Probe odd = oddProbe(job_, place.launch);
    rewrite::SpaceOptions oddSpace = space_;
    oddSpace.anyAlignment = true;
    std::vector<rewrite::Schedule> oddSeeds = rewrite::seedSchedules(*job_.kernel, odd.sample, oddSpace);
    if (session_.pool.hasCoresToSpare()) builder_.anticipate(*job_.kernel, odd.sample, oddSeeds);

    const Probe captured = place.launch.probe(runtime::Data::Captured);
    std::vector<rewrite::Schedule> seeds = rewrite::seedSchedules(*job_.kernel, captured.sample, space_);
    if (isFirst && sibling_ != nullptr &&
        sibling_->choices.front().variant().schedule.keepsKernel == space_.keepsKernel) {
      session_.console.log("  starting from the variant of " + sibling_->source->displayName);
      seeds.insert(seeds.begin(), asSeed(sibling_->choices.front()));
    }
    const size_t lossesBefore = losers_.size();
    const bool won = searchOn(place, captured, space_, seeds, kFullSearch);
    if (won && !forcing())
      if (auto general = freeNeedlessSizes(place, space_, job_.choices.back(), deadline_); !forOtherSizes_)
        forOtherSizes_ = std::move(general);
    const bool needsOddSearch = won && job_.choices.back().variant().needsAlignedRows;
    if (needsOddSearch) {
      odd.sample.changing = job_.choices.back().tunedOn.sample.changing;
      oddSeeds.insert(oddSeeds.begin(), job_.choices.back().variant().schedule)->anyAlignment = true;
      builder_.anticipate(*job_.kernel, odd.sample, {oddSeeds.front()});
    }
    if (isFirst && !isFast && !space_.keepsKernel && !forcing() && hasTime() &&
        (won || losers_.size() > lossesBefore)) {
      const Candidate *kept = won ? &job_.choices.back().candidate : nullptr;
      findHints(place, (kept ? kept->variant : losers_.back()).schedule, kept);
    }
    if (needsOddSearch) searchOn(place, place.replay.canJudge(odd) ? odd : captured, oddSpace, oddSeeds, kShortSearch);
  }

  /// Adds a choice, or a setback, and returns whether it was a choice.
  bool searchOn(const Workplace &place, const Probe &target, const rewrite::SpaceOptions &space,
                const std::vector<rewrite::Schedule> &seeds, SearchLimits limits) {
    session_.console.progress(concat("tuning ", job_.source->displayName, space.anyAlignment ? " for odd sizes" : ""));
    const Phase phase(session_.console, "search on " + target.label);
    const double originalMs = place.replay.race(target.sample, {}).at(0).ms;
    if (originalMs < kShortestMs && !forcing())
      return setback(concat("its launches are too small to gain: ", significant(originalMs), " ms"));
    limits.floorMs = place.replay.isWarm() ? 0 : floorMilliseconds(session_, *job_.kernel, target.sample);
    limits.originalMs = originalMs;
    if (!forcing() && isAtRoofline(place, originalMs, limits.floorMs))
      return setback(concat("it is at its roofline: its bytes alone take ", significant(limits.floorMs), " of its ",
                            significant(originalMs), " ms"));
    session_.console.log(
        concat("  original ", significant(originalMs), " ms, floor ", significant(limits.floorMs), " ms"));

    // Some time is kept for the searches that may follow.
    const BudgetClock::time_point now = BudgetClock::now();
    GpuBench bench(place, target, space, originalMs, now + std::max(deadline_ - now, BudgetClock::duration()) * 3 / 5);
    const std::optional<SearchResult> result = search(bench, seeds, limits);
    if (!result) return setback(job_.report.failures.empty() ? "no rewrite applies to it" : "every candidate failed");
    const Times times{result->original.ms, result->rewritten.ms};
    const Candidate &best = bench.candidateOf(result->best);
    if (!result->keep) {
      losers_.push_back(best.variant);
      return setback(concat("no candidate beat it by more than the noise; the best gave ", describe(times)));
    }
    const Rung tuned{rewrite::launchSize(best.variant, target.sample), result->original, result->rewritten};
    const int64_t smallest = result->best.forced > 0 ? 0 : findSmallestLaunch(place, best, tuned);
    session_.console.log(concat("  winner: ", describe(best), ", ", describe(times), ", smallest launch ", smallest));
    job_.choices.push_back({best, static_cast<size_t>(&place.launch - job_.launches.data()), target, smallest, times});
    return true;
  }

  bool setback(std::string reason) {
    session_.console.log("  " + reason);
    setbacks_.push_back(std::move(reason));
    return false;
  }

  std::optional<Rung> timeRung(const Workplace &place, const Candidate &winner, const Probe &probe) {
    std::optional<runtime::Launch> launch = place.replay.launchOf(winner, probe.sample);
    if (!launch || !place.replay.canJudge(probe)) return std::nullopt;
    const std::vector<Lap> laps = place.replay.race(probe.sample, {std::move(*launch)});
    const Rung rung{rewrite::launchSize(winner.variant, probe.sample), laps.at(0), laps.at(1)};
    session_.console.log(concat("  size ", rung.size, ": ", describe(Times{rung.original.ms, rung.rewritten.ms})));
    return rung;
  }

  int64_t findSmallestLaunch(const Workplace &place, const Candidate &winner, const Rung &tuned) {
    const Phase phase(session_.console, "find the smallest launch");
    std::vector<Rung> ladder;
    for (const Probe &probe : derivedProbes(job_, place.launch)) {
      if (!rewrite::launchFor(winner.variant, probe.sample)) continue;
      if (rewrite::launchSize(winner.variant, probe.sample) > tuned.size / 3 * 2) continue;
      if (const std::optional<Rung> rung = timeRung(place, winner, probe)) ladder.push_back(*rung);
    }
    return smallestWorthwhileLaunch(tuned, std::move(ladder));
  }

  /// A launch that the program really makes is better evidence than the ladder.
  void guardSmallLaunch(Choice &choice, const Workplace &place) {
    if (forcedIn(choice.variant(), session_.options) > 0) return;
    const std::optional<Rung> rung = timeRung(place, choice.candidate, place.launch.probe(runtime::Data::Captured));
    if (!rung || rung->size >= rewrite::launchSize(choice.variant(), choice.tunedOn.sample)) return;
    if (rung->rewritten.ms > rung->original.ms) choice.largestLoss = std::max(choice.largestLoss, rung->size);
    if (beats(rung->rewritten, rung->original)) choice.smallestLaunch = std::min(choice.smallestLaunch, rung->size);
    if (choice.largestLoss > 0) choice.smallestLaunch = std::max(choice.smallestLaunch, choice.largestLoss + 1);
  }

  Session &session_;
  Builder &builder_;
  Job &job_;
  const Job *sibling_;
  BudgetClock::time_point deadline_;
  rewrite::SpaceOptions space_;
  size_t searches_ = 0;
  /// Why searches gave no choice.
  std::vector<std::string> setbacks_;
  std::vector<rewrite::Variant> losers_;
  /// It joins the choices last, so that it keeps no launch from getting a search of its own.
  std::optional<Choice> forOtherSizes_;
};

} // namespace

void anticipateTuning(const Session &session, Builder &builder, const Job &job) {
  const rewrite::SpaceOptions space = spaceOptionsFor(session, job);
  const ir::Sample &sample = job.launches.front().sample;
  builder.anticipate(*job.kernel, sample, rewrite::seedSchedules(*job.kernel, sample, space));
}

void tune(Session &session, Builder &builder, Job &job, BudgetClock::time_point deadline, const Job *sibling) {
  Tuner(session, builder, job, deadline, sibling).run();
}

} // namespace warpsmith::tool
