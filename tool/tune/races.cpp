#include "tool/tune/races.h"

#include "analysis/ir/algebra.h"
#include "analysis/ir/walk.h"
#include "rewriters/core/block_code.h"
#include "support/text.h"
#include "tool/measure/launches.h"

#include <algorithm>

namespace warpsmith::tool {
namespace {

using namespace ir;

constexpr int kNanosecondsBetweenWarps = 200;

Kernel withBlocksBackwards(Kernel kernel) {
  transform(kernel.body, [](const Expr &node) {
    return node->op == Op::BlockIdx ? builtin(Op::GridDim, node->dimension) - 1 - node : node;
  });
  return kernel;
}

/// Warps leave each barrier one after the other. `place` is a thread's place in that order.
Kernel withWarpsInTurn(Kernel kernel, const Expr &place) {
  const Stmt pause{Effect{.kind = EffectKind::Opaque,
                          .name = "__nanosleep",
                          .arguments = {cast(Type::U32, place / rewrite::kWarpSize * kNanosecondsBetweenWarps)},
                          .code = "__nanosleep($0);"}};
  editEachBlock(kernel.body, [&](Block &block) {
    Block result;
    for (const Stmt &stmt : block) {
      result.push_back(stmt);
      if (stmt.as<Effect>() && stmt.as<Effect>()->kind == EffectKind::Barrier) result.push_back(pause);
    }
    block = std::move(result);
  });
  kernel.body.insert(kernel.body.begin(), pause);
  return kernel;
}

} // namespace

bool dropIfRacy(Session &session, const Job &job, ObservedLaunch &launch, const Probe &probe) {
  if (!launch.derived || std::ranges::count(*launch.derived, probe.label, &Probe::label) == 0 ||
      !launch.searchedForRaces.insert(probe.label).second)
    return false;
  Builder builder = makeBuilder(session);
  Replay &replay = replayOf(session, job, launch);
  const auto passes = [&](const Kernel &kernel, const Probe &on) {
    const runtime::Code code = plainCode(builder, kernel, replay.captured());
    return replay.verify(on, launchOf(code, replay.captured(), on.sample), session.tolerance()).passed();
  };
  const Kernel &kernel = *job.kernel;
  const Expr rank = rewrite::rankInBlock();
  const std::array reordered{withBlocksBackwards(kernel), withWarpsInTurn(kernel, rank),
                             withWarpsInTurn(kernel, rewrite::threadsInBlock() - 1 - rank)};
  const auto showsRace = [&](const Kernel &other) {
    return !passes(other, probe) && passes(other, launch.probe(runtime::Data::Captured));
  };
  if (!passes(kernel, probe) || std::ranges::none_of(reordered, showsRace)) return false;
  session.console.log(concat("  the original's threads race on ", probe.label));
  std::erase_if(*launch.derived, [label = probe.label](const Probe &one) { return one.label == label; });
  return true;
}

} // namespace warpsmith::tool
