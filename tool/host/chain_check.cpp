#include "tool/host/chain_check.h"

#include "support/text.h"
#include "tool/measure/launches.h"
#include "tool/report/numbers.h"

#include <algorithm>

namespace warpsmith::tool {
namespace {

std::vector<runtime::BufferUse> usesOf(const ChainJob &job) {
  std::vector<runtime::BufferUse> uses;
  for (const rewrite::Stage &stage : job.stages.stages)
    for (const runtime::BufferUse &use : bufferUses(*stage.kernel, job.whole, stage.sample)) uses.push_back(use);
  if (const std::optional<rewrite::Stepping> &stepping = job.chain.stepping) {
    // The next step reads the target as this one does the source.
    const auto useOf = [&](const ir::Var &buffer) {
      const uint64_t address = job.stages.stages.front().sample.values.at(buffer).bits;
      return std::ranges::find(uses, address, &runtime::BufferUse::address);
    };
    const auto source = useOf(stepping->source), target = useOf(stepping->target);
    if (source != uses.end() && target != uses.end()) {
      target->scramble = source->scramble;
      target->writeOnly = false;
      source->fromFloats = target->fromFloats;
    }
  }
  // What one stage computes from its input may steer the next one's addresses.
  const bool mayScramble = std::ranges::all_of(uses, [&](const runtime::BufferUse &use) {
    const auto writesIt = [&](const runtime::BufferUse &other) {
      return other.writeOnly && other.address == use.address;
    };
    return use.scramble || std::ranges::none_of(uses, writesIt);
  });
  for (runtime::BufferUse &use : uses) {
    use.scramble = use.scramble && mayScramble;
    for (const auto &[buffer, name] : job.chain.unobserved)
      use.unobserved |=
          job.whole.allocationAt(use.address) == job.whole.allocationAt(job.chain.sample.values.at(buffer).bits);
  }
  return uses;
}

bool isAccepted(const rewrite::Chain &chain, ir::Sample sample) {
  return std::ranges::all_of(chain.host, [&](const rewrite::HostStep &step) { return rewrite::runStep(step, sample); });
}

/// The chain's launch on which a generated kernel gets these arguments. Grids stay, since sizes only shrink.
ir::Sample chainSampleFor(const rewrite::Chain &chain, const rewrite::GeneratedLaunch &launch,
                          const ir::Sample &derived) {
  ir::Sample sample = chain.sample;
  for (size_t i = 0; i < launch.arguments.size(); ++i)
    sample.values.at(launch.arguments[i]) = derived.values.at(launch.kernel.parameters[i]);
  for (const auto &[own, shared] : chain.shared) sample.values.at(own).bits = sample.values.at(shared).bits;
  return sample;
}

/// The same for a loop, given a launch of its kernel.
ir::Sample loopSampleFor(const rewrite::Chain &chain, const ir::Sample &derived) {
  ir::Sample sample = chain.sample;
  const rewrite::StageVariables &stage = chain.stages.front();
  for (const auto &[parameter, own] : stage.parameters) sample.values.at(own) = derived.values.at(parameter);
  for (size_t side = 0; side < 3; ++side) {
    sample.values.at(stage.grid.at(side)).bits = derived.grid.at(side);
    sample.values.at(stage.block.at(side)).bits = derived.block.at(side);
  }
  return sample;
}

class ChainCheck {
public:
  ChainCheck(Session &session, ChainJob &job, const std::filesystem::path &library, size_t number)
      : session_(session), job_(job), library_(library), number_(number),
        replay_(*session.gpu, session.console, *session.capture, job.whole, entry("original"), usesOf(job)) {}

  std::string run() {
    const std::vector<Probe> all = probes();
    if (!replay_.canJudge(all.front()))
      return "the original launches fail when replayed together, or disagree with themselves";
    for (const Probe &probe : all)
      if (std::string fault = replay_.canJudge(probe) ? verify(probe) : ""; !fault.empty()) return fault;
    const ir::Sample &sample = all.front().sample;
    std::vector<Lap> laps = replay_.race(sample, {through("apart", sample), through("chain", sample)});
    for (Lap &lap : laps) lap.ms /= job_.report.steps + 1;
    const Lap &apart = laps.at(1), &together = laps.at(2);
    job_.report.times = Times{laps.at(0).ms, together.ms};
    job_.report.apartMs = apart.ms;
    const auto isForced = [&](rewrite::Rewrite rewrite) { return session_.options.forced.contains(rewrite); };
    if (std::ranges::any_of(job_.rewrites(), isForced) || beats(together, apart)) return "";
    for (Job *member : job_.members)
      for (const rewrite::Rewrite rewrite : job_.rewrites())
        member->findings.bestSpeedup[rewrite] = laps.at(0).ms / together.ms;
    job_.drop({concat("together the launches take ", significant(together.ms), " ms, and apart ", significant(apart.ms),
                      " ms"),
               job_.report.location});
    return "";
  }

private:
  runtime::Code entry(const std::string &way) const {
    runtime::Code code{runtime::Code::Kind::Library, library_, concat("warpsmith_", way, "_", number_)};
    for (const rewrite::Stage &stage : job_.stages.stages)
      for (const ir::Var &global : globalsOf(*stage.kernel))
        if (const runtime::Allocation *variable = capturedVariable(job_.whole, global))
          code.globals[global->symbol] = variable->symbol;
    return code;
  }

  runtime::Launch through(const std::string &way, const ir::Sample &sample) const {
    return launchOf(entry(way), job_.whole, sample);
  }

  std::vector<Probe> probes() const {
    const rewrite::Chain &chain = job_.chain;
    std::vector<Probe> all;
    for (const runtime::Data data : {runtime::Data::Captured, runtime::Data::Scrambled, runtime::Data::Special})
      if (data != runtime::Data::Special || !replay_.hasFloatAtomics())
        all.push_back(makeProbe("the captured launches", chain.sample, data));
    // Sizes that suit one generated kernel need not suit another.
    if (chain.launches.size() > 1) return all;
    Job &model = chain.stepping ? *job_.members.front() : job_.jobs.front();
    ObservedLaunch step{job_.stages.stages.front().sample};
    for (Probe probe : derivedProbes(model, chain.stepping ? step : model.launches.front())) {
      probe.sample = chain.stepping ? loopSampleFor(chain, probe.sample)
                                    : chainSampleFor(chain, chain.launches.front(), probe.sample);
      if (probe.sample.values != chain.sample.values && isAccepted(chain, probe.sample))
        all.push_back(std::move(probe));
    }
    return all;
  }

  std::string verify(const Probe &probe) {
    const runtime::Launch launch = through("chain", probe.sample);
    runtime::LaunchedKernels ran = session_.gpu->launchedKernels(launch);
    if (!ran.failure.empty()) return concat("on ", probe.label, ": ", ran.failure);
    // A loop's last step runs by itself.
    if (job_.chain.stepping && !ran.names.empty()) ran.names.pop_back();
    const auto isGenerated = [&](const std::string &symbol) {
      return std::ranges::any_of(job_.report.kernels,
                                 [&](const std::string &name) { return symbol.find(name) != std::string::npos; });
    };
    if (ran.names.size() != job_.jobs.size() || !std::ranges::all_of(ran.names, isGenerated))
      return concat("on ", probe.label, " it did not launch the generated kernels");
    const runtime::Verdict verdict = replay_.verify(probe, launch, session_.tolerance());
    session_.console.log(concat("  ", probe.label, ": ", verdict.passed() ? "ok" : verdict.failure));
    for (Job &generated : job_.jobs) {
      generated.report.largestError = std::max(generated.report.largestError, verdict.largestError);
      if (std::ranges::count(generated.report.verifiedOn, probe.label) == 0)
        generated.report.verifiedOn.push_back(probe.label);
    }
    return verdict.failure;
  }

  Session &session_;
  ChainJob &job_;
  const std::filesystem::path &library_;
  size_t number_;
  Replay replay_;
};

} // namespace

std::string checkChain(Session &session, ChainJob &job, const std::filesystem::path &library, size_t number) {
  session.loaded.reset();
  return ChainCheck(session, job, library, number).run();
}

} // namespace warpsmith::tool
