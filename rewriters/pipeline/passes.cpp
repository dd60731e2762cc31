#include "rewriters/pipeline/passes.h"

#include "rewriters/contraction/round_sums.h"
#include "rewriters/passes/block/triangles.h"
#include "rewriters/passes/nest/loop_nest.h"
#include "rewriters/passes/scalar/shared_sums.h"
#include "rewriters/passes/scalar/tree_atomics.h"

#include <algorithm>

namespace warpsmith::rewrite {

// NOLINTBEGIN(readability-redundant-declaration, bugprone-macro-parentheses): a row needs no include of its own.
#define REWRITE(rewrite, name, phase, function, ...) void function(Program &);
#define STEP(rewrite, name, phase, function, ...) void function(Program &);
#define COMMON(name, phase, function, ...) void function(Program &);
#define LAUNCHER(...)
#include "rewriters/pipeline/passes.def"
// NOLINTEND(readability-redundant-declaration, bugprone-macro-parentheses)

void reopenFusedCalls(Program &program) { openFusedCalls(program.nest.body); }

void liftIfWanted(Program &program) {
  const auto wantsAxes = [](Rewrite rewrite) { return mainPassOf(rewrite).wantsAxes(); };
  if (std::ranges::any_of(program.schedule.rewrites, wantsAxes)) program.nest.obstacle = liftToLoopNest(program);
}

std::span<const Pass> allPasses() {
  using enum Rewrite;
  static const std::vector<Pass> kPasses{
#define REWRITE(id, text, stage, function, words, ...)                                                                 \
  {.name = text, .phase = Phase::stage, .run = function, .rewrite = id, .summary = words, __VA_ARGS__},
#define STEP(id, text, stage, function, ...)                                                                           \
  {.name = text, .phase = Phase::stage, .run = function, .rewrite = id, __VA_ARGS__},
#define COMMON(text, stage, function, ...) {.name = text, .phase = Phase::stage, .run = function, __VA_ARGS__},
#define LAUNCHER(id, text, words, ...)                                                                                 \
  {.name = text, .phase = Phase::Launch, .rewrite = id, .summary = words, __VA_ARGS__},
#include "rewriters/pipeline/passes.def"
  };
  return kPasses;
}

std::span<const Pass> catalog() {
  static const std::vector<Pass> kMainPasses = [] {
    std::vector<Pass> rows;
    std::ranges::copy_if(allPasses(), std::back_inserter(rows), [](const Pass &pass) { return !pass.summary.empty(); });
    return rows;
  }();
  return kMainPasses;
}

std::optional<Rewrite> rewriteNamed(std::string_view name) {
  const auto found = std::ranges::find(catalog(), name, &Pass::name);
  return found == catalog().end() ? std::nullopt : found->rewrite;
}

RewriteSet allRewrites() {
  RewriteSet all;
  for (const Pass &pass : catalog()) all.insert(*pass.rewrite);
  return all;
}

} // namespace warpsmith::rewrite
