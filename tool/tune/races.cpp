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
/// Stands for a launch that fails.
constexpr uint64_t kEveryElement = UINT64_MAX;

uint64_t wrongElementsIn(const runtime::Verdict &verdict) {
  if (verdict.differences.empty()) return verdict.passed() ? 0 : kEveryElement;
  uint64_t elements = 0;
  for (const runtime::Difference &difference : verdict.differences) elements += difference.elements;
  return elements;
}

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
  if (!launch.derived || std::ranges::count(*launch.derived, probe.label, &Probe::label) == 0) return false;
  Builder builder = makeBuilder(session);
  Replay &replay = replayOf(session, job, launch);
  const auto verdictOf = [&](const Kernel &kernel, const Probe &on) {
    const runtime::Code code = plainCode(builder, kernel, replay.captured());
    return replay.verify(on, launchOf(code, replay.captured(), on.sample), session.tolerance());
  };
  const Kernel &kernel = *job.kernel;
  const Expr rank = rewrite::rankInBlock();
  const std::array reordered{withBlocksBackwards(kernel), withWarpsInTurn(kernel, rank),
                             withWarpsInTurn(kernel, rewrite::threadsInBlock() - 1 - rank)};
  // Compiled afresh, even the usual order may come out otherwise. A fault of lifting would do so in every order alike.
  const runtime::Verdict usual = verdictOf(kernel, probe);
  const uint64_t usually = wrongElementsIn(usual);
  const auto showsRace = [&](const Kernel &other) {
    const uint64_t wrong = wrongElementsIn(verdictOf(other, probe));
    return wrong != 0 && wrong != usually && verdictOf(other, launch.probe(runtime::Data::Captured)).passed();
  };
  if (usually == kEveryElement || std::ranges::none_of(reordered, showsRace)) {
    session.console.log(
        concat("  no race shows on ", probe.label, "; as lifted: ", usual.passed() ? "ok" : usual.text()));
    return false;
  }
  session.console.log(concat("  the original's threads race on ", probe.label));
  std::erase_if(*launch.derived, [label = probe.label](const Probe &one) { return one.label == label; });
  return true;
}

} // namespace warpsmith::tool
