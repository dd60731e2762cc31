// The order of the steps: gather evidence, classify, choose variants, emit and check, report.
#include "tool/flow/flow.h"

#include "tool/flow/conclude.h"
#include "tool/flow/emit.h"
#include "tool/plan/key.h"
#include "tool/plan/variants.h"
#include "tool/report/numbers.h"
#include "tool/session/paths.h"
#include "tool/session/profile.h"
#include "tool/tune/model_choice.h"
#include "tool/tune/tuner.h"

#include <algorithm>

namespace warpsmith::tool {
namespace {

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

Builder makeBuilder(const Session &session) {
  const frontend::Toolchain &toolchain = session.toolchain;
  return {session.pool, toolchain.nvcc.root,
          session.gpuRunsCubins() ? toolchain.architecture : session.gpu->device().arch, toolchain.nvrtcOptions};
}

/// Kernels take their turns in the order of their time, and what one leaves of its budget goes to the others.
void tuneAll(Session &session, Builder &builder, std::vector<Job> &jobs) {
  const auto end = Clock::now() + std::chrono::duration_cast<Clock::duration>(session.options.budget);
  std::vector<Job *> queue;
  for (Job &job : jobs) queue.push_back(&job);
  std::ranges::stable_sort(queue, std::greater{}, &Job::share);
  double sharesLeft = 0;
  for (Job *job : queue) {
    if (!job->isLeftAlone()) attempt(session, *job, "prepare", [&] { anticipateTuning(session, builder, *job); });
    if (!job->isLeftAlone()) sharesLeft += job->share;
  }

  for (Job *job : queue) {
    const bool late = job != queue.front() && Clock::now() > end;
    const double part = job->share < sharesLeft ? job->share / sharesLeft : 1;
    if (!job->isLeftAlone()) sharesLeft -= job->share;
    if (late && session.options.forced.empty()) job->leaveAlone("the --budget ran out before its turn");
    measureAndClassify(session, *job, !late && (!job->isLeftAlone() || job->share >= kNegligibleShare));
    if (job->isLeftAlone()) continue;
    const Clock::time_point now = Clock::now();
    const auto deadline = now + std::chrono::duration_cast<Clock::duration>((end - now) * part);
    attempt(session, *job, "tune", [&] { tune(session, builder, *job, deadline); });
  }
}

void warnOfFailures(Console &console, const Job &job) {
  const std::vector<FailedCandidate> &failures = job.report.failures;
  if (failures.empty()) return;
  console.warning(concat("dropped ", counted(failures.size(), "candidate"), " for '", job.source->displayName,
                         "' that failed; the first was ", failures.front().schedule, ": ", failures.front().reason),
                  job.source->location);
}

void noteWhatIsLeftToDo(const Session &session, const std::vector<Job> &jobs) {
  const Options &options = session.options;
  if (jobs.empty())
    session.console.note(concat("'", options.source.string(), "' has no kernels; it is copied unchanged"));
  for (const Job &job : jobs)
    for (const frontend::LaunchSite &site : job.source->sites)
      if (site.obstacle && !job.choices.empty())
        session.console.note("the original still runs here: " + site.obstacle->text, site.location);
  if (outputNeedsIncludePath(options, session.source.text))
    session.console.note(concat("build the output with -I", std::quoted(folderOf(options.source).string()),
                                ", since it includes headers from there"));
}

void writePlan(const Session &session, const std::vector<Job> &jobs) {
  const Options &options = session.options;
  PlannedSource source{Plan{options.plan}.nameOf(options.source), session.toolchain.architecture};
  for (const Job &job : jobs) {
    PlannedKernel &kernel = source.kernels.emplace_back(PlannedKernel{
        job.source->displayName, keyOf(*job.source, session.toolchain), session.gpu ? session.device.name : ""});
    for (const Choice &choice : job.choices)
      kernel.variants.push_back(planOf(choice.variant(), *job.kernel, choice.tunedOn.sample, choice.times));
  }
  updatePlan(options.plan, std::move(source), !options.kernels.empty());
}

} // namespace

Report optimize(const Options &options, const Services &services) {
  // A plan that cannot be added to should not cost a whole search.
  if (std::filesystem::is_regular_file(options.plan)) readPlan(options.plan);
  Session session(options, services);
  std::vector<Job> jobs = classifiedJobs(session);
  // It owns the winners' cubins, which are used until the end.
  std::optional<Builder> builder;
  if (session.gpu && !jobs.empty()) tuneAll(session, builder.emplace(makeBuilder(session)), jobs);
  for (Job &job : jobs) {
    if (!session.gpu && !job.isLeftAlone()) attempt(session, job, "choose", [&] { chooseByModel(session, job); });
    warnOfFailures(session.console, job);
  }
  writeFileAtomically(options.output, emitChecked(session, jobs));
  if (!options.plan.empty()) writePlan(session, jobs);
  noteWhatIsLeftToDo(session, jobs);
  return conclude(session, jobs);
}

Report analyze(const Options &options, const Services &services) {
  Session session(options, services);
  std::vector<Job> jobs = classifiedJobs(session);
  for (Job &job : jobs) {
    measureAndClassify(session, job, true);
    if (!job.isLeftAlone()) attempt(session, job, "survey", [&] { surveyRewrites(session, job); });
  }
  return conclude(session, jobs);
}

} // namespace warpsmith::tool
