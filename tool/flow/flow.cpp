// The order of the steps: gather evidence, classify, choose variants, emit and check, report.
#include "tool/flow/flow.h"

#include "tool/flow/conclude.h"
#include "tool/flow/emit.h"
#include "tool/flow/write_plan.h"
#include "tool/host/loop_trials.h"
#include "tool/host/rivals.h"
#include "tool/host/transfers.h"
#include "tool/host/whole_check.h"
#include "tool/plan/apply.h"
#include "tool/report/numbers.h"
#include "tool/session/paths.h"
#include "tool/session/profile.h"
#include "tool/session/seal.h"
#include "tool/tune/model_choice.h"
#include "tool/tune/tuner.h"

#include "tool/flow/raw_kernels.h"
#include "tool/flow/resume.h"
#include <algorithm>
#include <future>

namespace warpsmith::tool {
namespace {

constexpr std::chrono::seconds kLongestRunToRepeat{20};
/// A kernel with this much of the time gets its first candidates even if the budget is spent.
constexpr double kLargeShare = 0.1;

using Seconds = std::chrono::duration<double>;

std::vector<Job> classifiedJobs(Session &session) {
  std::vector<Job> jobs = makeJobs(session);
  for (Job &job : jobs) attempt(session, job, "model", [&] { classifyByModel(session, job); });
  return jobs;
}

void measureAndClassify(Session &session, Job &job, bool withCounters) {
  if (!session.gpu) return;
  if (withCounters) session.console.progress("classifying " + job.source->displayName);
  attempt(session, job, "classify", [&] { classifyOnGpu(session, job, withCounters); });
}

/// Another instantiation of the same template that has a variant, or null.
const Job *tunedSibling(const std::vector<Job *> &jobs, const Job &job) {
  const auto found = std::ranges::find_if(jobs, [&](const Job *other) {
    return !other->choices.empty() && !job.report.isGenerated && other->source->name == job.source->name &&
           other->source->location.text() == job.source->location.text();
  });
  return found == jobs.end() ? nullptr : *found;
}

/// Kernels take their turns in the order of their time, and what one leaves of its budget goes to the others.
void tuneAll(Session &session, Builder &builder, std::vector<Job *> queue, BudgetClock::time_point end) {
  std::ranges::stable_sort(queue, std::greater{}, &Job::share);
  double sharesLeft = 0;
  for (Job *job : queue) {
    if (!job->isLeftAlone()) attempt(session, *job, "prepare", [&] { anticipateTuning(session, builder, *job); });
    if (!job->isLeftAlone()) sharesLeft += job->share;
  }

  for (auto turn = queue.begin(); turn != queue.end(); ++turn) {
    Job &job = **turn;
    const bool late = turn != queue.begin() && BudgetClock::now() > end;
    const double part = job.share < sharesLeft ? job.share / sharesLeft : 1;
    if (!job.isLeftAlone()) sharesLeft -= job.share;
    if (late && session.options.forced.empty() && job.share < kLargeShare && !job.isLeftAlone()) {
      job.leaveAlone(kOutOfBudget);
      job.report.advice = "give a larger --budget, or name it with --kernel";
    }
    if (!job.isSettled)
      measureAndClassify(session, job, !late && (!job.isLeftAlone() || job.share >= kNegligibleShare));
    if (job.isLeftAlone()) continue;
    const BudgetClock::time_point now = BudgetClock::now();
    const size_t others = std::count_if(turn + 1, queue.end(), [](const Job *other) { return !other->isLeftAlone(); });
    const Seconds granted(secondsForTurn(Seconds(end - now).count(), part, others));
    const auto deadline = now + std::chrono::duration_cast<BudgetClock::duration>(granted);
    attempt(session, job, "tune", [&] { tune(session, builder, job, deadline, tunedSibling(queue, job)); });
  }
}

void warnOfFailures(Console &console, const Job &job) {
  const std::vector<FailedCandidate> &failures = job.report.failures;
  if (failures.empty()) return;
  console.warning(
      concat(failures.front().reason, ", so the search for '", job.source->displayName, "' drops ",
             failures.size() > 1 ? concat(failures.size(), " candidates, the first with ") : "the candidate with ",
             failures.front().schedule),
      job.source->location);
}

void noteWhatIsLeftToDo(const Session &session, const std::vector<Job> &jobs, const std::string &output) {
  const Options &options = session.options;
  if (jobs.empty() && !options.isPart && output == session.source.original)
    session.console.note(concat("'", options.source.string(), "' has no kernels; it is copied unchanged"));
  for (const Job &job : jobs)
    for (const frontend::LaunchSite &site : job.source->sites)
      if (site.obstacle && !job.choices.empty())
        session.console.note("the original still runs here: " + site.obstacle->text, site.location);
  if (!options.isPart && outputNeedsIncludePath(options, output))
    session.console.note(concat("build the output with -I", std::quoted(folderOf(options.source).string()),
                                ", since it includes headers from there"));
}

void chooseFor(Session &session, std::optional<Builder> &builder, const std::vector<Job *> &jobs,
               BudgetClock::time_point end) {
  if (builder) tuneAll(session, *builder, jobs, end);
  for (Job *job : jobs) {
    if (!builder && !job->isLeftAlone()) attempt(session, *job, "choose", [&] { chooseByModel(session, *job); });
    warnOfFailures(session.console, *job);
  }
}

void chooseForChains(Session &session, std::optional<Builder> &builder, std::list<ChainJob> &chains,
                     BudgetClock::time_point end) {
  std::vector<Job *> generated;
  for (ChainJob &chain : chains) {
    double share = 0;
    for (const Job &job : chain.jobs) share += job.share;
    if (builder && share < kNegligibleShare && session.options.forced.empty())
      chain.drop({"these launches take too little of the file's time to be worth joining", chain.report.location});
    for (Job &job : chain.jobs)
      if (!chain.isDropped) generated.push_back(&job);
  }
  for (Job *job : generated) {
    attempt(session, *job, "model", [&] { classifyByModel(session, *job); });
    if (builder) attempt(session, *job, "build", [&] { buildPlain(*builder, *job); });
  }
  chooseFor(session, builder, generated, end);
  for (ChainJob &chain : chains)
    for (const Job &job : chain.jobs)
      if (job.doubt) chain.drop({"the generated kernel could not be tuned: " + job.doubt->text, chain.report.location});
  dropSlowerRivals(chains);
}

/// Only among several sources, one of which may define those kernels. Returns their names.
std::vector<std::string> forwardForeignLaunches(Session &session, rewrite::Edits &edits) {
  if (!session.options.captureServesOthers || session.source.foreignKernels.empty()) return {};
  rewrite::Edits trial = edits;
  std::vector<std::string> names;
  for (const frontend::KernelSource &kernel : session.source.foreignKernels) {
    trial.kernels.push_back({&kernel});
    names.push_back(kernel.displayName);
  }
  try {
    TrialBuild(session.toolchain, session.source, rewrite::editSource(session.source, trial).text,
               session.scratch.path() / "forwards")
        .checkSyntax();
  } catch (const Error &error) {
    session.console.warning(concat("launches of other files' kernels stay as they are: ", error.what()),
                            session.source.foreignKernels[0].location);
    return {};
  }
  edits = std::move(trial);
  return names;
}

void noteShipped(std::list<ChainJob> &chains) {
  for (ChainJob &chain : chains) {
    for (size_t i = 0; i < chain.jobs.size() && !chain.isDropped; ++i) {
      const rewrite::GeneratedLaunch &launch = chain.chain.launches[i];
      for (const auto &entry : launch.applied) {
        chain.jobs[i].findings.shipped.insert(entry.first);
        for (size_t stage = launch.begin; stage < launch.end; ++stage)
          chain.members[stage]->findings.shipped.insert(entry.first);
      }
    }
  }
}

std::unique_ptr<WholeCheck> makeWholeCheck(const Session &session) {
  if (!session.gpu || !session.options.runArguments || !session.capture || session.runTime > kLongestRunToRepeat)
    return nullptr;
  return std::make_unique<WholeCheck>(session, [&session](const std::string &text, const std::string &name) {
    return TrialBuild(session.toolchain, session.source, text, session.scratch.path() / name).buildProgram();
  });
}

std::vector<LoopReport> reportsOf(const std::vector<LoopJob> &loops) {
  std::vector<LoopReport> reports;
  for (const LoopJob &loop : loops) reports.push_back(loop.report);
  return reports;
}

/// What a plan's builds take from headers cannot go into a file that outlives them.
std::string outputToKeep(Session &session, const rewrite::Edits &edits) {
  const frontend::SourceFile &source = session.source;
  const Options &options = session.options;
  const bool mayRelyOnHeaders = source.headers == frontend::Headers::AreFixed && source.includesOwnHeaders &&
                                (!source.copies.headers.empty() || !edits.chains.empty() || !edits.loops.empty() ||
                                 !edits.transfers.overlapped.empty());
  if (!mayRelyOnHeaders)
    return sealedOutput(source, session.toolchain, edits,
                        session.scratch.path() / concat("seal-", ++session.outputsBuilt), session.console);
  return applyPlan(readPlan(options.plan), {options.source, options.nvccFlags, session.toolchain.architecture},
                   session.console)
      .text;
}

} // namespace

Report optimize(const Options &options, const Services &services) {
  // A plan that cannot be added to should not cost a whole search.
  if (std::filesystem::is_regular_file(options.plan)) readPlan(options.plan);
  Session session(options, services);
  std::vector<Job> jobs = classifiedJobs(session);
  if (!options.rawCubin.empty())
    screenRawKernels(session, jobs);
  else if (options.isPart)
    resume(session, jobs);
  // It owns the winners' cubins, which are used until the end.
  std::optional<Builder> builder;
  if (session.gpu && !jobs.empty()) builder.emplace(makeBuilder(session));
  const std::unique_ptr<WholeCheck> whole = makeWholeCheck(session);
  const auto budget = std::chrono::duration_cast<BudgetClock::duration>(options.budget);
  const BudgetClock::time_point end = BudgetClock::now() + budget;
  std::vector<Job *> queue;
  for (Job &job : jobs) queue.push_back(&job);
  // Chains come second, since they have to beat their stages' launchers.
  const bool mayChain = !session.source.host.sequences.empty() || !session.source.host.stepLoops.empty();
  chooseFor(session, builder, queue, mayChain ? end - budget / 5 : end);
  std::list<ChainJob> chains = findChains(session, jobs, builder ? &*builder : nullptr, end);
  chooseForChains(session, builder, chains, end);

  const auto anticipate = [&](const rewrite::Edits &edits) {
    if (whole) whole->anticipate(edits);
  };
  Emitted emitted = emitChecked(session, jobs, chains, anticipate);
  for (std::list<ChainJob> halves; !(halves = splitFailedChains(session, jobs, chains)).empty();) {
    chooseForChains(session, builder, halves, std::max(end, BudgetClock::now() + budget / 10));
    chains.splice(chains.end(), halves);
    emitted = emitChecked(session, jobs, chains, anticipate);
  }
  std::vector<LoopJob> loops = findLoops(session, jobs);
  chooseLoops(session, loops, chains, emitted.edits, std::max(end, BudgetClock::now() + budget / 5));
  WholeRunReport wholeRun;
  std::optional<std::string> kept;
  if (whole && !emitted.edits.isEmpty()) {
    session.console.progress("running the whole program beside the original");
    const Phase phase(session.console, "run the whole program");
    // It may take a build of its own, and the run seldom changes it.
    std::future<std::string> likely;
    if (session.pool.hasCoresToSpare() && options.plan.empty() && !options.isPart)
      likely = std::async(std::launch::async, outputToKeep, std::ref(session), emitted.edits);
    const std::vector<WholeCheck::Culprit> culprits = whole->run(emitted.edits, wholeRun);
    if (likely.valid()) likely.wait();
    if (likely.valid() && culprits.empty()) kept = likely.get();
    for (const WholeCheck::Culprit &culprit : culprits) dropCulprit(culprit, session, jobs, chains, loops);
    if (emitted.edits.isEmpty()) emitted.text = session.source.original;
  } else if (session.runTime > kLongestRunToRepeat) {
    wholeRun.note = concat("it was not run again, since it takes over ", kLongestRunToRepeat.count(), " s");
  }
  noteShipped(chains);
  Report report{.forwarded = forwardForeignLaunches(session, emitted.edits),
                .loops = reportsOf(loops),
                .transfers = chooseTransfers(session, jobs, emitted.edits),
                .wholeRun = wholeRun};
  if (!options.plan.empty()) writePlan(session, jobs, chains, loops, report);
  const rewrite::TransferEdits &transfers = emitted.edits.transfers;
  if (!report.forwarded.empty() || !transfers.pinned.empty() || !transfers.overlapped.empty()) kept.reset();
  if (!emitted.edits.isEmpty() && !options.isPart) emitted.text = kept ? *kept : outputToKeep(session, emitted.edits);
  writeFileAtomically(options.output, emitted.text);
  noteWhatIsLeftToDo(session, jobs, emitted.text);
  session.console.log(concat("waited ", decimal(Seconds(runtime::GpuTurn::timeWaited()).count(), 2),
                             " s for other processes' turns on the GPU"));
  report.outputText = std::move(emitted.text);
  return conclude(session, jobs, chains, std::move(report));
}

Report analyze(const Options &options, const Services &services) {
  Session session(options, services);
  std::vector<Job> jobs = classifiedJobs(session);
  for (Job &job : jobs) {
    measureAndClassify(session, job, true);
    if (!job.isLeftAlone()) attempt(session, job, "survey", [&] { surveyRewrites(session, job); });
  }
  for (const ChainJob &chain : findChains(session, jobs))
    for (Job *member : chain.members) member->findings.legal.merge(chain.rewrites());
  rewrite::Edits none;
  return conclude(session, jobs, {},
                  {.loops = reportsOf(findLoops(session, jobs)), .transfers = chooseTransfers(session, jobs, none)});
}

} // namespace warpsmith::tool
