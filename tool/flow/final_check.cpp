// Each probe has to give the original's result, and by the path that the variants' host plans predict.
#include "tool/flow/final_check.h"

#include "analysis/model/derived_samples.h"
#include "support/text.h"
#include "tool/measure/launches.h"
#include "tool/report/summary.h"
#include "tool/tune/races.h"
#include "tool/tune/space.h"

#include <algorithm>

namespace warpsmith::tool {
namespace {

class FinalCheck {
public:
  FinalCheck(Session &session, Job &job, const runtime::Code &launcher,
             const std::vector<rewrite::KernelName> &kernelNames)
      : session_(session), job_(job), launcher_(launcher), kernelNames_(kernelNames) {}

  std::optional<Fault> run() {
    for (size_t i = 0; i < job_.launches.size(); ++i) {
      if (!job_.launches[i].obstacle.empty()) continue;
      Replay &replay = replayOf(session_, job_, job_.launches[i]);
      for (const Probe &probe : probesFor(i, replay))
        if (std::optional<Fault> fault = verify(replay, probe);
            fault && !dropIfRacy(session_, job_, job_.launches[i], probe))
          return fault;
      if (std::optional<Fault> fault = job_.launches[i].isPart ? verify(replay, wholeOf(i)) : std::nullopt)
        return fault;
      if (std::optional<Fault> fault = time(replay, i)) return fault;
    }
    // Where the launcher is seen to reach the original rightly, it is the original that varies, as with unset locals.
    if (faultOfOriginal_ && !hasFallenBack_) return faultOfOriginal_;
    const Times mean{total_.beforeMs / launches_, total_.afterMs / launches_};
    const bool mustGain = std::ranges::none_of(job_.choices, [&](const Choice &choice) { return isForced(choice); });
    if (mustGain && mean.afterMs >= mean.beforeMs)
      return Fault{std::nullopt, "over all its launches it is no faster: " + describe(mean)};
    job_.report.times = mean;
    job_.report.verifiedOn = verifiedOn_;
    job_.report.largestError = largestError_;
    return std::nullopt;
  }

private:
  bool isForced(const Choice &choice) const { return forcedIn(choice.variant(), session_.options) > 0; }

  Probe wholeOf(size_t index) const {
    return makeProbe("the captured launch", job_.launches[index].whole(), runtime::Data::Captured);
  }

  std::vector<Probe> probesFor(size_t index, const Replay &replay) {
    ObservedLaunch &launch = job_.launches[index];
    ir::VarSet specialized;
    bool tuned = false;
    for (const Choice &choice : job_.choices) {
      if (choice.launch != index) continue;
      tuned = true;
      for (const auto &entry : choice.variant().specialized) specialized.insert(entry.first);
    }
    if (!tuned) return {launch.probe(runtime::Data::Captured), launch.probe(runtime::Data::Scrambled)};
    std::vector<Probe> probes = allProbes(job_, launch, replay);
    // The nearest launches that a specialised variant has to turn away.
    for (const ir::Var &parameter : specialized)
      if (const auto changed = model::changedByOne(*job_.kernel, launch.sample, parameter))
        probes.push_back(makeProbe("only " + changed->label, changed->sample, runtime::Data::Scrambled));
    return probes;
  }

  runtime::Launch throughLauncher(const Replay &replay, const ir::Sample &sample) const {
    runtime::Code code = launcher_;
    for (const ir::Var &global : globalsOf(*job_.kernel))
      if (const runtime::Allocation *variable = capturedVariable(replay.captured(), global))
        code.globals[global->symbol] = variable->symbol;
    return launchOf(code, replay.captured(), sample);
  }

  /// The choice whose kernel has this mangled name; nothing for any other kernel. Several may have one kernel.
  std::optional<size_t> choiceNamed(const std::string &symbol, const std::optional<size_t> &likeliest) const {
    const auto hasIt = [&](size_t i) {
      if (job_.choices.at(i).variant().schedule.keepsKernel)
        return i == likeliest && frontend::sameKernel(job_.source->symbol, symbol);
      return symbol == kernelNames_.at(i).identifier || symbol.find(kernelNames_[i].mangled()) != std::string::npos;
    };
    if (likeliest && hasIt(*likeliest)) return likeliest;
    for (size_t i = 0; i < kernelNames_.size(); ++i)
      if (hasIt(i)) return i;
    return std::nullopt;
  }

  std::string nameOf(const std::optional<size_t> &path) const {
    return path ? kernelNames_.at(*path).spelled() : "the original";
  }

  std::optional<Fault> verify(Replay &replay, const Probe &probe) {
    if (!replay.canJudge(probe)) return std::nullopt;
    const runtime::Launch launch = throughLauncher(replay, probe.sample);
    const runtime::LaunchedKernels ran = session_.gpu->launchedKernels(launch);
    if (!ran.failure.empty()) return Fault{std::nullopt, concat("on ", probe.label, ": ", ran.failure)};
    if (ran.names.size() != 1)
      return Fault{std::nullopt, concat("on ", probe.label, " it launched ", ran.names.size(), " kernels, not one")};
    const std::optional<size_t> expected = job_.pathFor(probe.sample), path = choiceNamed(ran.names.front(), expected);
    if (path != expected)
      return Fault{path ? path : expected,
                   concat("on ", probe.label, " it launched ", nameOf(path), " instead of ", nameOf(expected))};

    const runtime::Verdict verdict = replay.verify(probe, launch, session_.tolerance());
    session_.console.log(
        concat("  ", probe.label, " by ", nameOf(path), ": ", verdict.passed() ? "ok" : verdict.failure));
    if (!path && verdict.passed()) hasFallenBack_ = true;
    if (!path && !verdict.passed()) {
      faultOfOriginal_ = Fault{path, verdict.failure};
      return std::nullopt;
    }
    if (!verdict.passed()) return Fault{path, verdict.failure};
    if (path && std::ranges::count(verifiedOn_, probe.label) == 0) verifiedOn_.push_back(probe.label);
    largestError_ = std::max(largestError_, verdict.largestError);
    return std::nullopt;
  }

  Times race(Replay &replay, const Probe &probe) {
    const std::vector<Lap> laps = replay.race(probe.sample, {throughLauncher(replay, probe.sample)});
    const Times times{laps.at(0).ms, laps.at(1).ms};
    session_.console.log(concat("  ", probe.label, ": ", describe(times)));
    return times;
  }

  std::optional<Fault> time(Replay &replay, size_t index) {
    const Probe captured = wholeOf(index);
    const Times times = race(replay, captured);
    const auto count = static_cast<double>(std::max<uint64_t>(replay.captured().count, 1));
    launches_ += count;
    total_.beforeMs += count * times.beforeMs;
    total_.afterMs += count * times.afterMs;
    for (size_t i = 0; i < job_.choices.size(); ++i) {
      Choice &choice = job_.choices[i];
      if (choice.launch != index || job_.pathFor(choice.tunedOn.sample) != i) continue;
      const Times own = choice.tunedOn.label == captured.label ? times : race(replay, choice.tunedOn);
      choice.times = own;
      if (own.afterMs >= own.beforeMs && !isForced(choice)) return Fault{i, "it is no faster: " + describe(own)};
    }
    return std::nullopt;
  }

  Session &session_;
  Job &job_;
  const runtime::Code &launcher_;
  const std::vector<rewrite::KernelName> &kernelNames_;
  Times total_;
  double launches_ = 0;
  std::vector<std::string> verifiedOn_;
  double largestError_ = 0;
  /// Whether a launch that took the original gave its result, and one that did not.
  bool hasFallenBack_ = false;
  std::optional<Fault> faultOfOriginal_;
};

} // namespace

std::optional<Fault> checkLauncher(Session &session, Job &job, const runtime::Code &launcher,
                                   const std::vector<rewrite::KernelName> &kernelNames) {
  return FinalCheck(session, job, launcher, kernelNames).run();
}

} // namespace warpsmith::tool
