// Stages are taken in one at a time, each on a copy of the state, so that a refusal loses nothing.
#include "rewriters/program/chain.h"

#include "analysis/structure/dead_code.h"
#include "rewriters/analyses/alias.h"
#include "rewriters/analyses/phases.h"
#include "rewriters/program/bind_stage.h"
#include "rewriters/program/follow.h"
#include "rewriters/program/generate.h"
#include "rewriters/program/merge.h"
#include "rewriters/program/pack.h"
#include "rewriters/program/recompute.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// In loads for each point. The first admits a light producer under a 5x5 window, the second two 3x3 windows.
constexpr double kLikelyToPay = 30, kWorthMeasuring = 100;

enum class Link : uint8_t { Merge, Recompute, Pack, Follow };

bool shareABuffer(const Nest &one, const Nest &other) {
  const VarSet used = mentionedIn(one.body);
  return std::ranges::any_of(mentionedIn(other.body),
                             [&](const Var &variable) { return isGlobal(variable) && used.contains(variable); });
}

class ChainBuilder {
public:
  ChainBuilder(const frontend::LaunchSequence &sequence, size_t first, std::span<const Stage> stages,
               const ChainOptions &options)
      : sequence_(&sequence), stages_(stages), options_(&options), chain_{.first = first},
        work_(*stages[0].kernel, {}, options.forStages()) {
    open_ = liftNext(false);
  }

  /// Whether one of the next two stages keeps its barriers, and the open nest is still a launch as it was made.
  bool mayFollow() const {
    if (!packed_.empty()) return false;
    return open_.axes.empty() || (size() - begin_ == 1 && anyStmt(stages_[size()].kernel->body, isBarrier));
  }

  size_t size() const { return chain_.stages.size(); }

  bool awaitsConsumer() const { return size() < leastSize_; }

  void extend(Link link, bool isLoose) {
    if (link == Link::Follow) return follow(isLoose);
    if (open_.axes.empty())
      throw Refusal("the threads of the kernel before cooperate", stages_[size() - 1].kernel->location);
    Nest next = liftNext(isLoose);
    if (!shareABuffer(open_, next) && !(link == Link::Merge && feedOneLaunch(open_, next)))
      throw Refusal("it shares no buffer with the launch before");
    matchRanks(work_, open_, next);
    if (link == Link::Pack) return pack(std::move(next));
    for (const Var &buffer : buffersReadIn(next.body))
      if (buffersWrittenIn(open_.body).contains(buffer)) passed_.insert(buffer);
    if (link == Link::Recompute && recompute(next)) return;
    open_ = mergeNests(work_, open_, std::move(next));
    for (const Var &buffer : passed_)
      if (isDead(buffer) && !buffersReadIn(open_.body).contains(buffer)) dropStores(buffer);
  }

  Chain finish() {
    close(size());
    completeChain(work_, geometry_, chain_);
    chain_.sample.sharedBytes = stages_[size() - 1].sample.sharedBytes;
    chain_.shared = values_.shared;
    for (const Var &buffer : passed_)
      if (const frontend::DeviceBuffer *known = hostBuffer(buffer); known && known->observer)
        chain_.stillStored.push_back(*known->observer);
    return chain_;
  }

private:
  Nest liftNext(bool isLoose) {
    const Stage &stage = stages_[size()];
    const SharedValues::Bound bound =
        values_.bind(work_, stage, sequence_->launches.at(chain_.first + size()), isLoose);
    chain_.stages.push_back(bound.own);
    geometry_ = bound.geometry;
    asLaunched_ = bound.kernel.body;
    Nest nest = liftStage(work_, bound.kernel, stage, geometry_);
    if (nest.body.empty()) throw Refusal("the kernel does nothing", stage.kernel->location);
    if (!nest.axes.empty() && stage.sample.sharedBytes > 0)
      throw Refusal("the launch asks for shared memory that it does not use");
    VarMap<Expr> fixed;
    for (const auto &[parameter, value] : work_.plan.specialized) fixed[parameter] = constant(value);
    substitute(open_.body, fixed);
    return nest;
  }

  /// Whether a launch that is still to come is given what each of them writes. The chain then has to reach that.
  bool feedOneLaunch(const Nest &one, const Nest &other) {
    const auto consumer =
        std::find_if(stages_.begin() + static_cast<ptrdiff_t>(size()), stages_.end(), [&](const Stage &later) {
          const auto isGiven = [&](const Var &buffer) {
            return std::ranges::any_of(later.sample.values, [&](const auto &entry) {
              return isMemory(entry.first) && entry.second.bits == work_.plan.sample.values.at(buffer).bits;
            });
          };
          return std::ranges::any_of(buffersWrittenIn(one.body), isGiven) &&
                 std::ranges::any_of(buffersWrittenIn(other.body), isGiven);
        });
    leastSize_ = std::max<size_t>(leastSize_, consumer - stages_.begin() + 1);
    return consumer != stages_.end();
  }

  void follow(bool isLoose) {
    const Nest before{.body = open_.axes.empty() ? open_.body : asLaunched_};
    const StageVariables earlier = geometry_;
    if (!shareABuffer(before, liftNext(isLoose))) throw Refusal("it shares no buffer with the launch before");
    if (stages_[size() - 2].sample.sharedBytes > 0 || stages_[size() - 1].sample.sharedBytes > 0)
      throw Refusal("the kernels' threads cooperate, and a launch has dynamic shared memory");
    for (size_t dimension = 0; dimension < 3; ++dimension)
      for (const auto sides : {&StageVariables::grid, &StageVariables::block})
        if (!work_.plan.require(eq((earlier.*sides).at(dimension), (geometry_.*sides).at(dimension)),
                                "the launches have one geometry"))
          throw Refusal("the kernels' threads cooperate, and their grids or blocks differ");
    open_ = {.body = followInBlock(work_, before.body, asLaunched_, geometry_)};
    hasFollowed_ = true;
  }

  const frontend::DeviceBuffer *hostBuffer(const Var &buffer) const {
    const std::optional<size_t> position = values_.soleBufferOf(buffer);
    return position ? &sequence_->buffers.at(*position) : nullptr;
  }

  /// Whether only the open group of stages, the newest included, can see it.
  bool isDead(const Var &buffer) const {
    const frontend::DeviceBuffer *known = hostBuffer(buffer);
    return known && !known->observer && known->first >= chain_.first + begin_ && known->last < chain_.first + size();
  }

  void dropStores(const Var &buffer) {
    editEachBlock(open_.body, [&](Block &block) {
      std::erase_if(block, [&](const Stmt &stmt) { return stmt.as<Store>() && targetOf(stmt)->variable == buffer; });
    });
    structure::removeDeadCode(open_.body);
    chain_.unobserved[buffer] = hostBuffer(buffer)->name;
  }

  /// Returns whether nothing is left of the producer.
  bool recompute(Nest &next) {
    const VarSet produced = buffersWrittenIn(open_.body), written = buffersWrittenIn(next.body);
    const bool vanishes = std::ranges::all_of(produced, [&](const Var &buffer) {
      return isDead(buffer) && !written.contains(buffer) && !buffersReadIn(open_.body).contains(buffer);
    });
    const double added = recomputeProducer(work_, open_, next, !vanishes);
    if (added > (options_->isEager ? kWorthMeasuring : kLikelyToPay))
      throw Refusal(
          concat("computing its input again would add about ", static_cast<int64_t>(added), " loads a point"));
    if (!vanishes) return false;
    for (const Var &buffer : produced) chain_.unobserved[buffer] = hostBuffer(buffer)->name;
    open_ = std::move(next);
    return true;
  }

  void pack(Nest next) {
    std::optional<Refusal> refusal;
    std::vector<std::string> notes;
    for (const Var &buffer : buffersWrittenIn(open_.body)) {
      if (!buffersReadIn(next.body).contains(buffer)) continue;
      try {
        const frontend::DeviceBuffer *known = hostBuffer(buffer);
        if (known && known->observer) throw Refusal(known->observer->text, known->observer->location);
        if (!isDead(buffer)) throw Refusal(concat("other code may see ", buffer->name));
        Nest producer = open_, consumer = next;
        notes.push_back(concat(known->name, " as ", packBuffer(work_, producer, consumer, buffer, options_->mayHalve)));
        open_ = std::move(producer);
        next = std::move(consumer);
        chain_.unobserved[buffer] = known->name;
      } catch (const Refusal &reason) {
        refusal = reason;
      }
    }
    if (notes.empty()) throw refusal.value_or(Refusal("it reads nothing that the launch before wrote"));
    packed_.insert(packed_.end(), notes.begin(), notes.end());
    close(size() - 1);
    packed_ = notes;
    open_ = std::move(next);
  }

  /// The stages' order is gone, so nothing that one writes may be reached by another name.
  void requireDisjointBuffers() {
    enter(work_, open_);
    work_.plan.footprints.clear();
    const VarSet written = buffersWrittenIn(open_.body);
    for (const Var &buffer : written)
      for (const Var &other : mentionedIn(open_.body))
        if (other != buffer && !makeDisjointEverywhere(work_, buffer, other) && !makeDisjoint(work_, buffer, other))
          throw Refusal(concat(buffer->name, " may overlap ", other->name));
    work_.plan.disjoint.clear();
  }

  void close(size_t end) {
    std::vector<std::string> names;
    for (size_t stage = begin_; stage < end; ++stage) names.push_back(stages_[stage].kernel->name);
    const bool isFused = names.size() > 1;
    if (isFused) requireDisjointBuffers();
    GeneratedLaunch launch = generateLaunch(work_, open_, geometry_, options_->macros);
    std::set<std::string> taken = options_->identifiers;
    for (const GeneratedLaunch &earlier : chain_.launches) taken.insert(earlier.kernel.name);
    launch.kernel.name = freeName(join(names, "_") + (isFused ? "" : "_packed"), taken);
    launch.kernel.location = stages_[begin_].kernel->location;
    launch.kernel.dividesExactly = stages_[begin_].kernel->dividesExactly;
    for (size_t stage = begin_; stage < end; ++stage) launch.kernel.roundsSums |= stages_[stage].kernel->roundsSums;
    if (launch.passesSharedBytes) {
      launch.kernel.maxThreadsPerBlock = stages_[end - 1].kernel->maxThreadsPerBlock;
      launch.sample.sharedBytes = stages_[end - 1].sample.sharedBytes;
    }
    // Two kernels in one may want more registers and shared memory than each did.
    if (const auto [x, y, z] = launch.sample.block; hasFollowed_) {
      launch.kernel.maxThreadsPerBlock = static_cast<int>(x * y * z);
      launch.passesSharedBytes = false;
    }
    launch.begin = std::exchange(begin_, end);
    launch.end = end;
    if (isFused) launch.applied[Rewrite::FuseKernels] = join(names, " + ");
    if (!packed_.empty()) launch.applied[Rewrite::Pack] = join(packed_, " + ");
    chain_.launches.push_back(std::move(launch));
  }

  const frontend::LaunchSequence *sequence_;
  std::span<const Stage> stages_;
  const ChainOptions *options_;
  Chain chain_;
  Program work_;
  SharedValues values_;
  /// The stages from `begin_` on, as one nest, and the newest one's geometry.
  Nest open_;
  size_t begin_ = 0, leastSize_ = 0;
  StageVariables geometry_;
  /// The newest stage before it was lifted.
  Block asLaunched_;
  bool hasFollowed_ = false;
  /// Buffers that one stage wrote and a later one read, and what the open nest packs.
  VarSet passed_;
  std::vector<std::string> packed_;
};

/// Tries each way to take in the next stage. Of a rewrite's refusals, the last way's is the most telling.
bool extend(ChainBuilder &builder, Chaining &result, const ChainOptions &options) {
  std::map<Rewrite, Reason> declined;
  std::vector links = options.packsFirst ? std::vector{Link::Pack, Link::Merge, Link::Recompute}
                                         : std::vector{Link::Merge, Link::Recompute, Link::Pack};
  if (options.isEager && builder.mayFollow()) links.push_back(Link::Follow);
  for (const Link link : links) {
    const Rewrite rewrite = link == Link::Pack ? Rewrite::Pack : Rewrite::FuseKernels;
    for (const bool isLoose : {false, true}) {
      if (!options.allowed.contains(rewrite)) continue;
      try {
        ChainBuilder trial = builder;
        trial.extend(link, isLoose);
        Chain chain = ChainBuilder(trial).finish();
        if (!trial.awaitsConsumer()) result.chain = std::move(chain);
        builder = std::move(trial);
        return true;
      } catch (const Refusal &refusal) {
        if (!isLoose) declined[rewrite] = {refusal.what(), refusal.location};
      }
    }
  }
  result.declined = declined;
  return false;
}

} // namespace

Schedule ChainOptions::forStages() const {
  Schedule schedule{.rewrites = allowed};
  if (!isEager) schedule.rewrites.erase(Rewrite::Unstage);
  return schedule;
}

Chaining makeChain(const frontend::LaunchSequence &sequence, size_t first, std::span<const Stage> stages,
                   const ChainOptions &options) {
  Chaining result;
  try {
    ChainBuilder builder(sequence, first, stages, options);
    while (builder.size() < std::min(stages.size(), kMostStages) && extend(builder, result, options)) {
    }
  } catch (const Refusal &refusal) {
    for (const Rewrite rewrite : {Rewrite::FuseKernels, Rewrite::Pack})
      result.declined[rewrite] = {refusal.what(), refusal.location};
  }
  return result;
}

} // namespace warpsmith::rewrite
