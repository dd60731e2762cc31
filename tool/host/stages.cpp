#include "tool/host/stages.h"

#include "analysis/model/guess_sample.h"
#include "tool/measure/launches.h"

#include <algorithm>

namespace warpsmith::tool {
namespace {

/// Beyond any device's addresses, and far enough apart for guessed buffers of any size.
constexpr uint64_t kFirstNewAddress = uint64_t{1} << 50, kNewSpacing = uint64_t{1} << 40;

class StageMaker {
public:
  StageMaker(const Session &session, const frontend::SequenceLaunch &first, const Job &job)
      : session_(session), usesCapture_(matchFor(first, job) != nullptr) {}

  Stages result;

  bool add(const frontend::SequenceLaunch &launch, const Job &job) {
    const ObservedLaunch *observed = matchFor(launch, job);
    if (!observed && (usesCapture_ || session_.gpu)) return false;
    ir::Sample sample = usesCapture_ ? observed->whole() : guess(launch, job);
    const std::vector<runtime::Allocation> given =
        usesCapture_ ? observed->captured->allocations : allocationsOf(sample);
    for (auto &[parameter, value] : sample.values) {
      if (ir::isMemory(parameter)) value.bits = static_cast<int64_t>(placed(launch, parameter, value.bits, given));
      known_.try_emplace(keyOf(launch, parameter), value, sample.guessed.contains(parameter));
    }
    for (const runtime::Allocation &variable : given)
      if (!variable.symbol.empty() &&
          std::ranges::count(allocations_, variable.symbol, &runtime::Allocation::symbol) == 0)
        allocations_.push_back(variable);
    sample.allocations.clear();
    for (const runtime::Allocation &allocation : allocations_)
      sample.allocations.push_back({allocation.address, allocation.size});
    if (usesCapture_) result.captured.push_back(asSampled(*observed->captured, sample));
    result.stages.push_back({job.kernel, std::move(sample)});
    return true;
  }

private:
  using Key = std::pair<int, int>;

  static Key keyOf(const frontend::SequenceLaunch &launch, const ir::Var &parameter) {
    return {launch.arguments.at(parameter->argument).value, parameter->byteOffset};
  }

  /// The captured launch that can be this one and agrees with most of the earlier stages' pointers.
  const ObservedLaunch *matchFor(const frontend::SequenceLaunch &launch, const Job &job) const {
    const frontend::LaunchSite &site = session_.source.siteAt(launch.site);
    const ObservedLaunch *best = nullptr;
    int mostShared = -1;
    for (const ObservedLaunch &observed : job.launches) {
      bool fits = observed.captured && (!session_.gpu || observed.captured->replayObstacle().empty());
      int shared = 0;
      for (size_t side = 0; side < 3; ++side)
        fits = fits && site.block.at(side).value_or(observed.sample.block.at(side)) == observed.sample.block.at(side);
      for (const auto &[parameter, value] : observed.sample.values) {
        const auto fixed = site.constantArguments.find(parameter->argument);
        const auto earlier = known_.find(keyOf(launch, parameter));
        if (fixed != site.constantArguments.end() && fixed->second != value) fits = false;
        if (earlier != known_.end() && earlier->second.first.bits == value.bits) ++shared;
      }
      if (fits && shared > mostShared) std::tie(best, mostShared) = std::pair(&observed, shared);
    }
    return best;
  }

  ir::Sample guess(const frontend::SequenceLaunch &launch, const Job &job) const {
    const frontend::LaunchSite &site = session_.source.siteAt(launch.site);
    std::map<int, ir::Scalar> arguments = site.constantArguments;
    ir::VarSet guessed;
    for (const ir::Var &parameter : job.kernel->parameters) {
      const auto earlier = known_.find(keyOf(launch, parameter));
      if (earlier == known_.end() || ir::isMemory(parameter) || !ir::isInteger(parameter->type) ||
          parameter->byteOffset != 0)
        continue;
      if (arguments.try_emplace(parameter->argument, ir::Scalar::ofInteger(parameter->type, earlier->second.first.bits))
              .second &&
          earlier->second.second)
        guessed.insert(parameter);
    }
    ir::Sample sample = model::guessSample(*job.kernel, site.block, arguments);
    sample.guessed.merge(guessed);
    return sample;
  }

  static std::vector<runtime::Allocation> allocationsOf(const ir::Sample &sample) {
    std::vector<runtime::Allocation> allocations;
    for (const ir::Allocation &allocation : sample.allocations)
      allocations.push_back({allocation.address, allocation.bytes});
    return allocations;
  }

  /// The address of a pointer in the stages' common memory, which gains its allocation if that is new.
  uint64_t placed(const frontend::SequenceLaunch &launch, const ir::Var &parameter, uint64_t address,
                  const std::vector<runtime::Allocation> &given) {
    if (const auto earlier = known_.find(keyOf(launch, parameter)); earlier != known_.end())
      return earlier->second.first.bits;
    const auto own = std::ranges::find_if(given, [&](const runtime::Allocation &one) { return one.contains(address); });
    if (own == given.end() || !own->symbol.empty()) return address;
    const uint64_t offset = address - own->address;
    const std::optional<size_t> buffer = launch.arguments.at(parameter->argument).buffer;
    if (buffer && homes_.contains(*buffer))
      return homes_.at(*buffer) + offset + (usesCapture_ ? 0 : ++guessedParts_ * kNewSpacing / 256);

    const auto other = std::ranges::find_if(allocations_, [&](const runtime::Allocation &one) {
      return one.address < own->address + own->size && own->address < one.address + one.size;
    });
    const bool isAnothers = std::ranges::any_of(homes_, [&](const auto &home) { return home.second == own->address; });
    const bool isSame = usesCapture_ && other != allocations_.end() && other->address == own->address &&
                        other->size == own->size && !(buffer && isAnothers);
    uint64_t home = own->address;
    if (!isSame) {
      if (other != allocations_.end() || !usesCapture_)
        home = kFirstNewAddress + allocations_.size() * kNewSpacing + own->address % 4096;
      allocations_.emplace_back(*own).address = home;
    }
    if (buffer) homes_[*buffer] = home;
    return home + offset;
  }

  runtime::CapturedLaunch asSampled(runtime::CapturedLaunch launch, const ir::Sample &sample) const {
    launch.arguments = launchOf({}, launch, sample).arguments;
    launch.allocations = allocations_;
    for (runtime::Argument &argument : launch.arguments) argument.pointers.clear();
    for (const auto &[parameter, value] : sample.values)
      if (ir::isMemory(parameter) && launch.allocationAt(value.bits))
        launch.arguments.at(parameter->argument).pointers.push_back(parameter->byteOffset);
    return launch;
  }

  const Session &session_;
  /// Values by their spelling, each with whether it is a guess.
  std::map<Key, std::pair<ir::Scalar, bool>> known_;
  bool usesCapture_;
  std::vector<runtime::Allocation> allocations_;
  /// The address of each of the sequence's buffers.
  std::map<size_t, uint64_t> homes_;
  uint64_t guessedParts_ = 0;
};

} // namespace

Stages stagesOf(const Session &session, const std::vector<Job> &jobs, const frontend::LaunchSequence &sequence,
                size_t first) {
  std::optional<StageMaker> maker;
  std::optional<Reason> obstacle;
  for (size_t i = first; i < std::min(sequence.launches.size(), first + rewrite::kMostStages) && !obstacle; ++i) {
    const frontend::SequenceLaunch &launch = sequence.launches[i];
    const frontend::KernelSource &kernel = session.source.kernels.at(launch.site.kernel);
    const Location &where = launch.location;
    const auto job = std::ranges::find(jobs, &kernel, &Job::source);
    if (job == jobs.end())
      obstacle = {"--kernel leaves out '" + kernel.displayName + "'", where};
    else if (job->doubt)
      obstacle = job->doubt;
    else if (!(maker ? *maker : maker.emplace(session, launch, *job)).add(launch, *job))
      obstacle = {"the capture has nothing to replay for this launch", where};
  }
  Stages stages = maker ? std::move(maker->result) : Stages();
  stages.obstacle = obstacle;
  return stages;
}

} // namespace warpsmith::tool
