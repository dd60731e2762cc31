// One kernel on its way through the flow.
#pragma once

#include "tool/report/report.h"
#include "tool/session/session.h"

namespace warpsmith::tool {

/// Of the time of a file's kernels.
inline constexpr double kNegligibleShare = 0.01;

struct ObservedLaunch {
  /// For a kernel with no IR, the geometry alone.
  ir::Sample sample;
  /// Null if the launch was guessed.
  const runtime::CapturedLaunch *captured = nullptr;
  /// Why the GPU cannot run it; empty if it can.
  std::string obstacle;
  /// Filled by derivedProbes().
  std::optional<std::vector<Probe>> derived;
  /// Whether `sample` has only the first blocks of a launch that takes too long to be searched on.
  bool isPart = false;

  Probe probe(runtime::Data data) const {
    return makeProbe(isPart ? "a part of the captured launch" : "the captured launch", sample, data);
  }
  ir::Sample whole() const;
};

/// A variant that is to be emitted.
struct Choice {
  Candidate candidate;
  /// The launch that it was made for, and the sample of it, which may be an odd-sized one.
  size_t launch = 0;
  Probe tunedOn;
  /// Goes into the variant's schedule when tuning ends.
  int64_t smallestLaunch = 0;
  std::optional<Times> times;
  /// Whether it is there for the values of arguments that the other choices turn away.
  bool isGeneral = false;
  /// The size of the largest captured launch on which it is slower.
  int64_t largestLoss = 0;

  const rewrite::Variant &variant() const { return candidate.variant; }
};

/// What became of each rewrite over all the variants that were made.
struct Findings {
  rewrite::RewriteSet legal;
  std::map<rewrite::Rewrite, Reason> declined;
  std::map<rewrite::Rewrite, double> bestSpeedup;
  /// Rewrites of the host code that are in the output.
  rewrite::RewriteSet shipped;

  void note(const rewrite::Variant &variant);
};

struct Job {
  const frontend::KernelSource *source = nullptr;
  /// Null if it could not be lifted.
  const ir::Kernel *kernel = nullptr;
  /// nvcc's build of the kernel.
  runtime::Code original;
  /// The one that matters most is first.
  std::vector<ObservedLaunch> launches;
  /// Its claim on the budget. A file's add up to 1.
  double share = 0;

  /// Why no code may be made from its IR: its float bits would be lost, it races, or something has gone wrong.
  std::optional<Reason> doubt;
  /// Whether the plan has its search already.
  bool isSettled = false;
  /// In the order in which the launcher tries them.
  std::vector<Choice> choices;
  Findings findings;
  KernelReport report;

  /// Drops its choices. The first reason given is the one that is reported.
  void leaveAlone(Reason reason);
  void leaveAlone(std::string reason) { leaveAlone({std::move(reason), source->location}); }
  bool isLeftAlone() const { return report.leftAlone.has_value(); }
  /// The index of the choice that its launcher runs for this sample; nothing for the original.
  std::optional<size_t> pathFor(const ir::Sample &sample) const;
};

/// Null if there is no capture, or its run did not launch the kernel.
const runtime::CapturedKernel *capturedKernel(const Session &session, const frontend::KernelSource &kernel);

/// One for each kernel that the options select, in the order of the source. Those that cannot or need not be rewritten
/// are already left alone. Throws Error if --kernel or the capture fits no kernel.
std::vector<Job> makeJobs(Session &session);

/// Runs one step of a job. If the step throws, that kernel is left alone and the others go on.
void attempt(Session &session, Job &job, std::string_view step, const std::function<void()> &work);

/// Loads the launch unless the GPU holds it already. Throws Error if it cannot.
Replay &replayOf(Session &session, const Job &job, const ObservedLaunch &launch);

/// Other sizes, offsets and parameters over the launch's allocations, on scrambled data.
const std::vector<Probe> &derivedProbes(const Job &job, ObservedLaunch &launch);

/// Every probe on which a variant for this launch has to be right.
std::vector<Probe> allProbes(const Job &job, ObservedLaunch &launch, const Replay &replay);

} // namespace warpsmith::tool
