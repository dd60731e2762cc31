// Gathers observations for the model's classifier.
#include "tool/session/profile.h"

#include "tool/report/numbers.h"

#include <utility>

namespace warpsmith::tool {
namespace {

model::Counters forModel(const runtime::Counters &read) {
  return {.sm = read.smPercent.value_or(0),
          .memory = read.memoryPercent.value_or(0),
          .dram = read.dramPercent.value_or(0),
          .l2 = read.l2Percent.value_or(0),
          .l1 = read.l1Percent.value_or(0),
          .atomics = std::max(read.l2AtomicPercent.value_or(0), read.sharedAtomicPercent.value_or(0)),
          .issue = read.issuePercent.value_or(0),
          .integerPipe = read.aluPercent.value_or(0),
          .fp32Pipe = read.fmaPercent.value_or(0),
          .fp64Pipe = read.fp64Percent.value_or(0),
          .specialPipe = read.xuPercent.value_or(0),
          .occupancy = read.occupancyPercent.value_or(0),
          .milliseconds = read.durationMs.value_or(0),
          .dramBytes = read.dramBytes.value_or(0)};
}

std::optional<model::Counters> readCounters(Session &session, const runtime::Launch &launch) {
  const Phase phase(session.console, "read counters");
  const runtime::Counters read = session.gpu->counters(launch);
  if (read.failure.empty() && read.smPercent && read.memoryPercent) return forModel(read);
  const std::string cause = read.failure.empty() ? "this GPU lacks the throughput metrics" : read.failure;
  if (std::exchange(session.countersMissed, true))
    session.console.log("no counters: " + cause);
  else
    session.console.note(concat("hardware counters cannot be read (", cause, "), so timings stand in for them"));
  return std::nullopt;
}

std::optional<model::Cost> costOf(const Job &job) {
  if (job.kernel == nullptr || job.launches.empty()) return std::nullopt;
  return model::countCost(*job.kernel, job.launches.front().sample);
}

void classify(const Session &session, const model::Observations &observations, Profile &profile) {
  profile.classification = model::classify(observations, session.device);
  profile.counters = observations.counters;
  const model::Classification &found = profile.classification;
  session.console.log(
      concat("  ", model::nameOf(found.bound), " by ", model::nameOf(found.evidence), ": ", found.summary));
}

} // namespace

ir::Sample sampleFor(const rewrite::Variant &variant, const rewrite::ConcreteLaunch &launch, ir::Sample sample) {
  sample.grid = launch.grid;
  sample.block = launch.block;
  sample.sharedBytes = launch.sharedBytes;
  for (size_t i = 0; i < launch.arguments.size(); ++i)
    sample.values[variant.kernel.parameters.at(i)] = launch.arguments[i];
  return sample;
}

void classifyByModel(const Session &session, Job &job) {
  // The default comes first, so that the report has a class even if counting throws.
  job.report.before.classification = model::classify({}, session.device);
  const std::optional<model::Cost> cost = costOf(job);
  if (!cost) return;
  classify(session, {.cost = cost}, job.report.before);
  job.report.uncoalesced = model::findUncoalesced(*job.kernel, job.launches.front().sample);
}

void classifyOnGpu(Session &session, Job &job, bool withCounters) {
  if (!session.gpu || job.launches.empty() || job.launches.front().captured == nullptr) return;
  const ObservedLaunch &launch = job.launches.front();
  model::Observations observations{.cost = costOf(job)};
  const double inProgram = launch.captured->meanMs();
  if (launch.obstacle.empty() && withCounters) {
    const runtime::Launch original = replayOf(session, job, launch).original(launch.sample);
    const runtime::Timing timing = session.gpu->time(original);
    if (!timing.failure.empty()) throw Error("its captured launch fails when replayed: " + timing.failure);
    observations.milliseconds = timing.medianMs;
    observations.counters = readCounters(session, original);
  } else if (inProgram > 0 && !launch.isPart) {
    observations.milliseconds = inProgram;
  }
  if (observations.milliseconds) job.report.times = Times{*observations.milliseconds, *observations.milliseconds};
  if (launch.isPart) job.report.times = Times{inProgram, inProgram};
  classify(session, observations, job.report.before);
}

void classifyWinner(Session &session, Job &job) {
  const Choice &choice = job.choices.front();
  const Candidate &candidate = choice.candidate;
  const ir::Sample &sample = choice.tunedOn.sample;
  const std::optional<runtime::Launch> launch =
      replayOf(session, job, job.launches[choice.launch]).launchOf(candidate, sample);
  if (!launch || !candidate.launch || !choice.times) return;
  const model::Observations observations{
      .counters = readCounters(session, *launch),
      .cost = model::countCost(choice.variant().kernel, sampleFor(choice.variant(), *candidate.launch, sample)),
      .milliseconds = choice.times->afterMs};
  Profile profile{.registers = candidate.resources.registers,
                  .spillBytes = candidate.resources.spillBytes,
                  .stackBytes = candidate.resources.stackBytes};
  if (const Profile &own = job.report.before; candidate.variant.schedule.keepsKernel)
    profile = {.registers = own.registers, .spillBytes = own.spillBytes, .stackBytes = own.stackBytes};
  classify(session, observations, profile);
  job.report.after = profile;
}

double floorMilliseconds(const Session &session, const ir::Kernel &kernel, const ir::Sample &sample) {
  // Rewrites remove arithmetic, so of the roofline only the DRAM roof holds for every candidate.
  return 1e3 * model::countCost(kernel, sample).dramBytes / session.device.dramBytesPerSecond;
}

} // namespace warpsmith::tool
