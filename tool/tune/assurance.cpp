#include "tool/tune/assurance.h"

#include "analysis/ir/walk.h"
#include "analysis/model/dependences.h"
#include "analysis/model/estimate.h"
#include "support/text.h"
#include "tool/search/strategy.h"
#include "tool/session/profile.h"

namespace warpsmith::tool {
namespace {

/// The model is seldom off by more than this in the ratio of two similar kernels.
constexpr double kSureGain = 1.5, kNoise = 1.1;
/// Of a launch that is long enough to gain anything.
constexpr double kLeastWorkMs = 0.01;

/// The model cannot count the trips of such a loop, and a thread with several points waits for each in turn.
bool loopsOnData(const ir::Kernel &kernel) {
  const model::Dependences dependences(kernel.body, true);
  return ir::anyStmt(kernel.body, [&](const ir::Stmt &stmt) {
    const auto *loop = stmt.as<ir::For>();
    const auto isData = [&](const ir::Expr &bound) {
      return std::ranges::any_of(dependences.of(bound).variables, ir::isMemory);
    };
    return stmt.as<ir::While>() || (loop && (isData(loop->begin) || isData(loop->end)));
  });
}

} // namespace

std::variant<int64_t, std::string> assuredFrom(const Session &session, const Job &job, const Candidate &candidate,
                                               const ir::Sample &sample) {
  const rewrite::Variant &variant = candidate.variant;
  using enum rewrite::Rewrite;
  for (const rewrite::Rewrite unsure : {Unstage, Pad, Prefetch, MergeThreads, MergeBlocks, Tensor, StageRows, Gather})
    if (variant.applied.contains(unsure))
      return concat("only a measurement can tell whether ", rewrite::nameOf(unsure), " pays");
  if (variant.schedule.asProduct || variant.findings.contains(rewrite::Finding::SharedValues))
    return "only a measurement can tell whether tile pays";
  if (variant.schedule.sharers > 0) return "only a measurement can tell how many lanes should share a loop";
  if (variant.schedule.loadsAhead) return "only a measurement can tell whether loading ahead pays";
  const std::array<int, 3> &tile = variant.schedule.tile;
  const int64_t lanes = variant.applied.contains(rewrite::Rewrite::Coarsen) ? tile[0] * tile[1] * tile[2] : 1;
  const bool movesThreads =
      lanes > 1 || (variant.applied.contains(rewrite::Rewrite::Coalesce) && job.report.uncoalesced.empty());
  if (movesThreads && loopsOnData(*job.kernel))
    return "its loops depend on data, so only a measurement can tell what pays";

  const model::Cost before = model::countCost(*job.kernel, sample);
  const model::Cost after = model::countCost(variant.kernel, sampleFor(variant, *candidate.launch, sample));
  const model::Demand demand = model::demandsOf(before, session.device).front();
  const double gain = demand.milliseconds / model::demandsOf(after, session.device).front().milliseconds;
  session.console.log(concat("    the model expects ", gain, " times less of its greatest demand"));
  if (gain * kSureGain < 1) return "the model expects no gain";
  if (lanes == 1) {
    if (variant.applied.contains(rewrite::Rewrite::ParallelReduce) || gain < kSureGain) return kAssumedSmallestLaunch;
    // It keeps its threads, so few of them will do if each has much work.
    const auto size = static_cast<double>(rewrite::launchSize(variant, sample));
    return static_cast<int64_t>(
        std::clamp<double>(size * kLeastWorkMs / demand.milliseconds, 1 << 12, kAssumedSmallestLaunch));
  }
  const bool hasLoop =
      ir::anyStmt(job.kernel->body, [](const ir::Stmt &stmt) { return stmt.as<ir::For>() != nullptr; });
  if (hasLoop && !model::isMemory(demand.resource) && gain < kNoise)
    return "its points share no work, and it is bound by that work";
  // Unless it saves work, it needs as many threads as fill the GPU.
  return gain >= kSureGain ? kAssumedSmallestLaunch : kAssumedSmallestLaunch * lanes;
}

} // namespace warpsmith::tool
