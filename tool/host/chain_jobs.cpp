#include "tool/host/chain_jobs.h"

#include "rewriters/pipeline/passes.h"
#include "support/text.h"
#include "tool/host/step_jobs.h"
#include "tool/measure/launches.h"
#include "tool/report/summary.h"

#include <algorithm>
#include <cstring>

namespace warpsmith::tool {
namespace {

using rewrite::Rewrite;

constexpr std::array kChainRewrites{Rewrite::FuseKernels, Rewrite::Pack};

/// The relative error of rounding to a half.
constexpr double kHalfPrecision = 1.0 / 2048;

void decline(Job *job, Rewrite rewrite, const Reason &reason) {
  if (job) job->findings.declined.try_emplace(rewrite, reason);
}

runtime::Argument argumentOf(const void *value, size_t bytes) {
  runtime::Argument argument{.bytes = std::vector<uint8_t>(bytes)};
  std::memcpy(argument.bytes.data(), value, bytes);
  return argument;
}

runtime::CapturedLaunch wholeLaunchOf(const std::vector<runtime::CapturedLaunch> &stages) {
  runtime::CapturedLaunch whole{
      .sharedBytes = stages.back().sharedBytes, .allocations = stages.back().allocations, .count = UINT64_MAX};
  for (const runtime::CapturedLaunch &stage : stages) {
    for (const runtime::Dim3 &sides : {stage.grid, stage.block})
      whole.arguments.push_back(argumentOf(sides.data(), sizeof sides));
    whole.arguments.insert(whole.arguments.end(), stage.arguments.begin(), stage.arguments.end());
    whole.count = std::min(whole.count, stage.count);
  }
  return whole;
}

runtime::CapturedLaunch capturedLaunchOf(const rewrite::GeneratedLaunch &launch, const runtime::CapturedLaunch &whole) {
  const ir::Sample &sample = launch.sample;
  runtime::CapturedLaunch captured{sample.grid, sample.block,      static_cast<uint32_t>(sample.sharedBytes),
                                   {},          whole.allocations, whole.count};
  for (const ir::Var &parameter : launch.kernel.parameters) {
    const ir::Scalar &value = sample.values.at(parameter);
    runtime::Argument &argument = captured.arguments.emplace_back(argumentOf(&value.bits, ir::sizeOf(value.type)));
    if (ir::isMemory(parameter) && whole.allocationAt(value.bits)) argument.pointers = {0};
  }
  return captured;
}

void addJobs(const Session &session, ChainJob &job) {
  const bool isCaptured = !job.stages.captured.empty();
  if (isCaptured) job.whole = wholeLaunchOf(job.stages.captured);
  for (const rewrite::GeneratedLaunch &launch : job.chain.launches) {
    const frontend::KernelSource &source =
        job.kernels.emplace_back(rewrite::sourceOf(launch, job.chain, *job.sequence, session.source));
    Job &generated = job.jobs.emplace_back(Job{.source = &source, .kernel = &std::get<ir::Kernel>(source.lifted)});
    generated.report = {
        .name = source.name, .displayName = source.name, .location = source.location, .isGenerated = true};
    generated.launches.push_back(
        {launch.sample, isCaptured ? &job.captured.emplace_back(capturedLaunchOf(launch, job.whole)) : nullptr});
    for (size_t stage = launch.begin; stage < launch.end; ++stage) generated.share += job.members[stage]->share;
    job.report.kernels.push_back(source.name);
  }
}

void startReport(ChainJob &job) {
  job.report.location = job.sequence->launches.at(job.chain.first).location;
  for (const Job *member : job.members) job.report.launches.push_back(member->source->displayName);
  for (const auto &[buffer, name] : job.chain.unobserved) job.report.unobserved.push_back(name);
  job.report.stillStored = job.chain.stillStored;
  if (job.chain.stepping) job.report.steps = job.chain.stepping->march.steps;
}

/// Returns how many launches it dealt with.
size_t chainFrom(Session &session, std::vector<Job> &jobs, const frontend::LaunchSequence &sequence, size_t first,
                 size_t longest, const rewrite::ChainOptions &options, std::list<ChainJob> &chains) {
  Stages stages = stagesOf(session, jobs, sequence, first);
  stages.stages.resize(std::min(stages.stages.size(), longest));
  rewrite::Chaining chaining;
  if (stages.stages.size() > 1) chaining = rewrite::makeChain(sequence, first, stages.stages, options);
  const size_t length = chaining.chain ? chaining.chain->stages.size() : 1;
  for (const Rewrite rewrite : kChainRewrites) {
    std::optional<Reason> reason =
        chaining.declined.contains(rewrite) ? chaining.declined.at(rewrite) : stages.obstacle;
    if (!reason || first + length == sequence.launches.size()) continue;
    if (reason->location.line == 0) reason->location = sequence.launches[first + length].location;
    session.console.log(concat("  no ", rewrite::nameOf(rewrite), " at ", reason->location.text(), ": ", reason->text));
    for (const size_t side : {first + length - 1, first + length})
      decline(jobOf(session, jobs, sequence.launches[side].site), rewrite, *reason);
  }
  if (!chaining.chain) return 1;
  stages.stages.resize(length);
  stages.captured.resize(std::min(length, stages.captured.size()));
  ChainJob &job = chains.emplace_back(ChainJob{&sequence, options, std::move(stages), std::move(*chaining.chain)});
  for (size_t stage = 0; stage < length; ++stage)
    job.members.push_back(jobOf(session, jobs, sequence.launches[first + stage].site));
  completeChainJob(session, job);
  return length;
}

bool isRepeat(const ChainJob &job, const std::list<ChainJob> &chains) {
  return std::ranges::any_of(chains, [&](const ChainJob &other) {
    return &other != &job && other.sequence == job.sequence && other.chain.first == job.chain.first &&
           other.members.size() == job.members.size() && other.jobs.size() == job.jobs.size();
  });
}

struct Stretch {
  size_t first, end, longest = SIZE_MAX;
};

void chainSequence(Session &session, std::vector<Job> &jobs, const frontend::LaunchSequence &sequence,
                   const Stretch &stretch, rewrite::ChainOptions &options, std::list<ChainJob> &chains) {
  for (size_t first = stretch.first; first + 1 < stretch.end;) {
    try {
      first +=
          chainFrom(session, jobs, sequence, first, std::min(stretch.longest, stretch.end - first), options, chains);
    } catch (const std::exception &error) {
      session.console.warning(concat("internal error while joining launches: ", error.what()),
                              sequence.launches[first++].location);
    }
    if (!chains.empty() && isRepeat(chains.back(), chains)) chains.pop_back();
    if (!chains.empty())
      options.identifiers.insert(chains.back().report.kernels.begin(), chains.back().report.kernels.end());
  }
}

} // namespace

rewrite::Chip chipOf(const Session &session) {
  // The driver keeps a kibibyte of each block's for itself.
  return {session.device.multiprocessors, int64_t{session.device.sharedKibibytes - 1} << 10};
}

Job *jobOf(const Session &session, std::vector<Job> &jobs, const frontend::SiteRef &site) {
  const auto job = std::ranges::find(jobs, &session.source.kernels.at(site.kernel), &Job::source);
  return job == jobs.end() ? nullptr : &*job;
}

void completeChainJob(const Session &session, ChainJob &job) {
  addJobs(session, job);
  startReport(job);
}

void buildPlain(Builder &builder, Job &job) {
  job.original = plainCode(builder, *job.kernel, *job.launches.front().captured);
}

void ChainJob::drop(const Reason &reason) {
  isDropped = true;
  for (Job *member : members)
    for (const Rewrite rewrite : rewrites()) member->findings.declined[rewrite] = reason;
}

rewrite::RewriteSet ChainJob::rewrites() const {
  rewrite::RewriteSet applied;
  for (const rewrite::GeneratedLaunch &launch : chain.launches)
    for (const auto &entry : launch.applied) applied.insert(entry.first);
  return applied;
}

std::list<ChainJob> findChains(Session &session, std::vector<Job> &jobs, Builder *builder,
                               BudgetClock::time_point end) {
  const Options &given = session.options;
  std::list<ChainJob> chains;
  if (!given.allowed.contains(Rewrite::FuseKernels) && !given.allowed.contains(Rewrite::Pack)) return chains;
  const Phase phase(session.console, "find chains");
  rewrite::ChainOptions options{given.allowed, session.gpu || given.forced.contains(Rewrite::FuseKernels),
                                session.source.identifiers, session.source.macros};
  // Fusion leaves nothing to pack, so it gives way if only packing is forced.
  options.packsFirst = given.forced.contains(Rewrite::Pack) && !given.forced.contains(Rewrite::FuseKernels);
  // The error depends on what the consumer makes of the values, so only a measurement or the user can accept it.
  options.mayHalve = given.numerics == rewrite::Numerics::Fast && given.tolerance >= kHalfPrecision &&
                     (session.gpu || given.forced.contains(Rewrite::Pack));
  for (const frontend::LaunchSequence &sequence : session.source.host.sequences) {
    const Stretch all{0, sequence.launches.size()};
    chainSequence(session, jobs, sequence, all, options, chains);
    if (!session.gpu || given.forced.contains(Rewrite::FuseKernels)) continue;
    // An eager chain may recompute too much, so the one that the model would make runs against it.
    options.isEager = false;
    chainSequence(session, jobs, sequence, all, options, chains);
    options.isEager = true;
  }
  if (given.allowed.contains(Rewrite::FuseKernels)) joinSteps(session, jobs, builder, end, options, chains);
  for (const auto &[site, reason] : session.source.host.interruptions)
    session.console.log(concat("  no chain across ", reason.location.text(), ": ", reason.text));
  for (const Rewrite rewrite : kChainRewrites) {
    for (const auto &[site, reason] : session.source.host.interruptions)
      decline(jobOf(session, jobs, site), rewrite, reason);
    for (const ChainJob &chain : chains)
      for (Job *member : chain.members)
        decline(member, rewrite, {"another rewrite joins its launch to the next", chain.report.location});
    for (Job &job : jobs) decline(&job, rewrite, {"no other launch leads up to one of its own", job.source->location});
  }
  return chains;
}

std::list<ChainJob> splitFailedChains(Session &session, std::vector<Job> &jobs, std::list<ChainJob> &chains) {
  std::set<std::string> taken = session.source.identifiers;
  for (const ChainJob &chain : chains) taken.insert(chain.report.kernels.begin(), chain.report.kernels.end());
  std::list<ChainJob> halves;
  for (ChainJob &chain : chains) {
    if (!std::exchange(chain.hasFailed, false) || chain.chain.stepping) continue;
    rewrite::ChainOptions options = chain.options;
    options.identifiers = taken;
    const size_t first = chain.chain.first, length = chain.members.size();
    chainSequence(session, jobs, *chain.sequence, {first, first + length, (length + 1) / 2}, options, halves);
    taken = options.identifiers;
  }
  return halves;
}

std::string headlineOf(const std::vector<std::string> &launches, const rewrite::Chain &chain,
                       const std::optional<Times> &times, const std::string &device) {
  const std::string count = chain.stepping ? concat(chain.stepping->march.steps) : "the";
  return concat("warpsmith: makes ", count, " launches of ", join(launches, ", "), " together, ",
                times ? concat(describe(*times), chain.stepping ? " a step" : "", " on ", device)
                      : "unmeasured and unverified");
}

} // namespace warpsmith::tool
