#include "tool/host/loop_jobs.h"

#include "rewriters/loops/butterflies.h"
#include "rewriters/loops/recurrence.h"
#include "rewriters/pipeline/passes.h"
#include "support/text.h"
#include "tool/measure/launches.h"
#include "tool/report/summary.h"

#include <algorithm>

namespace warpsmith::tool {
namespace {

using rewrite::Rewrite;

constexpr std::array kLoopRewrites{Rewrite::JoinSteps, Rewrite::Persist, Rewrite::Graph};
/// The host takes about this long for a launch, and for one with a wait behind it.
constexpr double kLaunchMs = 0.004, kLaunchAndWaitMs = 0.012;
/// What a capture may add to the gap before a launch.
constexpr double kCapturingMs = 0.01;
/// Getting scratch memory has to be repaid by so many launches, of about so much time in all.
constexpr int kFewestToJoin = 8, kEnoughToJoin = 64;
constexpr double kEnoughMsToJoin = 0.4;
/// A shorter loop has no graph, and gains only what its waits cost.
constexpr uint64_t kFewestToQueue = 50;

class LoopSurvey {
public:
  LoopSurvey(const Session &session, LoopJob &job) : session_(session), options_(session.options), job_(job) {
    double ms = 0, gapsMs = 0;
    for (const Job *member : job.members) {
      job.report.launches.push_back(member->source->displayName);
      share_ += member->share;
      const runtime::CapturedKernel *captured = capturedKernel(session, *member->source);
      count_ += captured ? captured->count : 0;
      ms += captured ? captured->totalMs : 0;
      gapsMs += captured ? captured->gapMs * static_cast<double>(captured->count) : 0;
    }
    if (ms > 0) job.report.msPerLaunch = ms / static_cast<double>(count_);
    if (ms > 0 && gapsMs > 0) job.report.msPerGap = gapsMs / static_cast<double>(count_);
    const bool waits = std::ranges::any_of(job.edit.loop->marks, &frontend::HeldLoop::Mark::waits);
    hostMs_ = waits ? kLaunchAndWaitMs : kLaunchMs;
    const double waitedMs = std::max(hostMs_, job.report.msPerGap.value_or(0) - kCapturingMs);
    job.report.isBoundByLaunches = count_ >= kFewestToQueue && job.report.msPerLaunch.value_or(waitedMs) < waitedMs;
    job.edit.isForced = std::ranges::any_of(kLoopRewrites, [&](Rewrite one) { return options_.forced.contains(one); });
  }

  void addWays() {
    for (const Rewrite rewrite : kLoopRewrites) {
      try {
        if (!options_.allowed.contains(rewrite)) continue;
        if (job_.edit.isForced && (!options_.forced.contains(rewrite) || !job_.edit.ways.empty()))
          throw Error("another rewrite of its loop is forced");
        if (!job_.edit.isForced && share_ < kNegligibleShare)
          throw Error("its loop takes too little of the file's time");
        if (rewrite == Rewrite::JoinSteps)
          addJoinedSteps();
        else if (rewrite == Rewrite::Persist)
          addPersistent();
        else
          addGraph();
        for (Job *member : job_.members) member->findings.legal.insert(rewrite);
      } catch (const std::exception &error) {
        const auto *located = dynamic_cast<const Error *>(&error);
        const Reason reason{error.what(),
                            located && located->location.line > 0 ? located->location : job_.report.location};
        session_.console.log(
            concat("  no ", rewrite::nameOf(rewrite), " at ", reason.location.text(), ": ", reason.text));
        job_.decline(rewrite, reason);
      }
    }
  }

private:
  /// The captured launches of the loop's kernels, cut wherever another came between them.
  std::vector<std::vector<rewrite::Step>> runs() const {
    std::vector<std::vector<rewrite::Step>> all;
    std::optional<uint64_t> last;
    for (const runtime::OrderedLaunch &one : session_.capture->opening) {
      const auto member = std::ranges::find_if(
          job_.members, [&](const Job *job) { return frontend::sameKernel(job->source->symbol, one.kernel); });
      if (member == job_.members.end()) continue;
      if (std::exchange(last, one.number) != one.number - 1) all.emplace_back();
      const auto position = static_cast<size_t>((*member)->source - session_.source.kernels.data());
      all.back().push_back({position, {(*member)->kernel, sampleOf(*(*member)->kernel, one.launch)}});
      const rewrite::Step launch = all.back().back();
      for (const auto &[kernel, to, from] : job_.edit.loop->copiesBack)
        if (const auto copy = kernel == position ? rewrite::copyBehind(launch, to, from) : std::nullopt)
          all.back().push_back(*copy);
    }
    return all;
  }

  void requireTrusted(const std::vector<rewrite::Step> &steps) const {
    for (const Job *member : job_.members)
      if (member->doubt &&
          std::ranges::count(steps, member->kernel, [](const auto &step) { return step.stage.kernel; }) > 0)
        throw Error(concat(member->source->displayName, " is left alone: ", member->doubt->text));
  }

  void addJoinedSteps() {
    if (!session_.capture) throw Error("only a captured run shows how its loop goes round");
    if (!job_.edit.isForced && count_ < kFewestToJoin) throw Error("the loop makes too few steps to join");
    const rewrite::Cycle cycle = rewrite::findCycle(runs());
    if (cycle.empty()) throw Error("the loop's first launches do not repeat with the same grids and pointers");
    requireTrusted(cycle);
    rewrite::JoinOptions options = joinOptionsFor(session_.source, options_.allowed);
    if (!job_.edit.isForced)
      options.leastLaunches =
          std::clamp(static_cast<int>(kEnoughMsToJoin / std::max(job_.report.msPerLaunch.value_or(0), kLaunchMs)),
                     kFewestToJoin, kEnoughToJoin);
    for (rewrite::JoinedSteps &joined : rewrite::joinCycle(cycle, options, chipOf(session_)))
      job_.edit.ways.emplace_back(std::move(joined));
  }

  bool hasLongLaunches() const {
    constexpr double kMostHostTimes = 3;
    return !job_.edit.isForced && job_.report.msPerLaunch.value_or(0) > kMostHostTimes * hostMs_;
  }

  /// Steps that stay within blocks save traffic too, so they may pay however long a launch takes.
  void addBlockSteps(const std::vector<rewrite::Step> &launches, const rewrite::ChainOptions &options) {
    for (const auto &[form, make] : {std::pair("butterflies", &rewrite::keepButterfliesInBlocks),
                                     std::pair("a recurrence", &rewrite::keepRecurrenceInBlocks)}) {
      try {
        job_.edit.ways.emplace_back(make(launches, options));
        return;
      } catch (const std::runtime_error &error) {
        const auto *located = dynamic_cast<const Error *>(&error);
        const Location &where = located && located->location.line > 0 ? located->location : job_.report.location;
        session_.console.log(
            concat("  ", launches[0].stage.kernel->name, " as ", form, ": ", where.text(), ": ", error.what()));
      }
    }
  }

  void addPersistent() {
    if (!session_.capture) throw Error("only a captured run shows how its loop goes round");
    if (!job_.edit.isForced && count_ < kFewestToJoin) throw Error("the loop makes too few steps to join");
    std::map<size_t, std::vector<rewrite::Step>> byKernel;
    bool repeatsOne = false;
    for (const std::vector<rewrite::Step> &run : runs()) {
      for (const rewrite::Step &step : run)
        if (step.kernel != rewrite::Step::kCopy) byKernel[step.kernel].push_back(step);
      repeatsOne |= std::ranges::adjacent_find(run, {}, &rewrite::Step::kernel) != run.end();
    }
    if (byKernel.empty()) throw Error("the captured run did not go through its loop");
    std::vector<rewrite::Step> samples;
    for (const auto &[kernel, launches] : byKernel) samples.push_back(launches.back());
    requireTrusted(samples);
    const rewrite::ChainOptions options = joinOptionsFor(session_.source, {}).chain;
    const size_t known = job_.edit.ways.size();
    for (const auto &[kernel, launches] : byKernel)
      if (repeatsOne && launches.size() > 1) addBlockSteps(launches, options);
    if (job_.edit.ways.size() > known) return;
    if (!job_.edit.isForced && count_ < kFewestToQueue) throw Error("the loop makes too few launches to repay it");
    if (hasLongLaunches()) throw Error("its launches take far longer than making them does");
    job_.edit.ways.emplace_back(rewrite::makeResident(samples, options));
  }

  void addGraph() {
    if (!job_.edit.isForced && !session_.capture) throw Error("only a captured run shows how long its loop is");
    if (!job_.edit.isForced && count_ < kFewestToQueue) throw Error("the loop makes too few launches to repay a graph");
    if (hasLongLaunches()) throw Error("its launches take far longer than making them does");
    job_.edit.ways.emplace_back(rewrite::Replayed());
  }

  const Session &session_;
  const Options &options_;
  LoopJob &job_;
  uint64_t count_ = 0;
  double share_ = 0, hostMs_ = 0;
};

} // namespace

void LoopJob::decline(Rewrite rewrite, const Reason &reason) const {
  for (Job *member : members) {
    member->findings.legal.erase(rewrite);
    member->findings.declined[rewrite] = reason;
  }
}

rewrite::JoinOptions joinOptionsFor(const frontend::SourceFile &source, const rewrite::RewriteSet &allowed) {
  return {{allowed, true, source.identifiers, source.macros}, source.host.fixedConstants};
}

std::vector<LoopJob> findLoops(Session &session, std::vector<Job> &jobs) {
  const frontend::HostProgram &host = session.source.host;
  for (const Rewrite rewrite : kLoopRewrites) {
    for (Job &job : jobs) job.findings.declined[rewrite] = {"no loop launches it", job.source->location};
    for (const auto &[site, reason] : host.unheldLoops)
      if (Job *job = jobOf(session, jobs, site)) job->findings.declined[rewrite] = reason;
  }
  std::vector<LoopJob> loops;
  for (const frontend::HeldLoop &loop : host.heldLoops) {
    LoopJob job{.edit = {&loop}, .report = {loop.location}};
    for (const size_t kernel : loop.kernels()) job.members.push_back(jobOf(session, jobs, {kernel}));
    if (std::erase(job.members, nullptr) > 0) {
      for (const Rewrite rewrite : kLoopRewrites)
        job.decline(rewrite, {"--kernel leaves out another kernel of its loop", loop.location});
      continue;
    }
    LoopSurvey(session, job).addWays();
    loops.push_back(std::move(job));
  }
  return loops;
}

void addLoop(rewrite::Edits &edits, const rewrite::LoopEdit &loop) {
  edits.loops.push_back(loop);
  std::erase_if(edits.chains, [&](const rewrite::ChainEdit &chain) {
    // A loop of steps lists all its sites, though it has one stage.
    const auto all = std::span(chain.sequence->launches);
    const auto own = chain.chain->stepping ? all : all.subspan(chain.chain->first, chain.chain->stages.size());
    if (loop.ways.empty() ||
        std::ranges::find_first_of(own, loop.loop->sites, {}, &frontend::SequenceLaunch::site) == own.end())
      return false;
    std::erase_if(edits.kernels,
                  [&](const rewrite::KernelEdit &edit) { return std::ranges::count(chain.kernels, edit.kernel) > 0; });
    return true;
  });
}

std::string describe(const rewrite::Way &way) {
  if (const auto *joined = std::get_if<rewrite::JoinedSteps>(&way)) {
    std::vector<std::string> tile, own;
    for (size_t axis = 0; axis < rewrite::Lattice::kAxes && joined->shape.cells(axis) > 1; ++axis) {
      tile.push_back(concat(joined->shape.cells(axis)));
      own.push_back(concat(joined->shape.own.at(axis)));
    }
    return concat("join-steps ", join(tile, "x"), " cells, ", join(own, "x"), " a thread");
  }
  if (const auto *steps = std::get_if<rewrite::BlockSteps>(&way))
    return concat("persist, up to ", steps->mostSteps, " steps of ",
                  steps->form == rewrite::BlockSteps::Form::Butterflies ? "butterflies" : "a recurrence",
                  " within blocks");
  const auto *resident = std::get_if<rewrite::Resident>(&way);
  return resident ? concat("persist, up to ", resident->mostSteps, " launches in a resident kernel") : "graph";
}

std::string headlineOf(const std::vector<std::string> &launches, const std::optional<Times> &times,
                       const std::string &device) {
  return concat("warpsmith: makes several steps of the loop over ", join(launches, ", "), " at once, ",
                times ? concat(describe(*times), " for the loop on ", device) : "unmeasured and unverified");
}

} // namespace warpsmith::tool
