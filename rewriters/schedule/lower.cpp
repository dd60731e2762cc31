#include "rewriters/schedule/lower.h"

#include "rewriters/passes/coalesce.h"
#include "rewriters/passes/coarsen.h"
#include "rewriters/passes/constant.h"
#include "rewriters/passes/contraction.h"
#include "rewriters/passes/loop_nest.h"
#include "rewriters/passes/lut.h"
#include "rewriters/passes/privatize.h"
#include "rewriters/passes/promote.h"
#include "rewriters/passes/read_only.h"
#include "rewriters/passes/select.h"
#include "rewriters/passes/separate.h"
#include "rewriters/passes/simd.h"
#include "rewriters/passes/simplify.h"
#include "rewriters/passes/specialize.h"
#include "rewriters/passes/split_border.h"
#include "rewriters/passes/unroll.h"
#include "rewriters/passes/vectorize.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

void liftIfWanted(Program &program) {
  const auto isWanted = [&](Rewrite rewrite) { return program.schedule.has(rewrite); };
  if (!std::ranges::any_of(kNestRewrites, isWanted) && !isWanted(Rewrite::Vectorize)) return;
  const std::optional<Reason> obstacle = liftToLoopNest(program);
  for (const Rewrite rewrite : kNestRewrites)
    if (obstacle && isWanted(rewrite)) program.decline(rewrite, obstacle->text, obstacle->location);
}

} // namespace

void runPasses(Program &program) {
  const auto wants = [&](Rewrite rewrite) {
    return program.schedule.has(rewrite) && !program.declined.contains(rewrite);
  };

  pinContraction(program.body, program.schedule.contraction);
  simplify(program);
  if (wants(Rewrite::Specialize)) specialize(program);
  if (wants(Rewrite::Constant)) shareConstantTables(program);
  if (wants(Rewrite::Select)) swapsToMinMax(program);

  liftIfWanted(program);
  if (wants(Rewrite::Coalesce)) coalesce(program);
  if (program.isNest()) program.border = program.body;
  if (wants(Rewrite::Unroll)) expandIrregularLoops(program);
  if (wants(Rewrite::SplitBorder)) splitBorder(program);
  if (program.isNest()) makeIndicesExact(program);
  if (wants(Rewrite::Promote)) promote(program);
  // Unless the interior was narrowed, all of this holds for the points that tiles leave over too.
  if (program.isNest() && !program.applied.contains(Rewrite::SplitBorder)) program.border = program.body;

  if (wants(Rewrite::Lut)) tabulate(program);
  if (wants(Rewrite::Unroll)) unroll(program);
  if (wants(Rewrite::Separate)) separateReductions(program);
  if (wants(Rewrite::Coarsen)) coarsen(program);
  if (wants(Rewrite::Vectorize) || program.applied.contains(Rewrite::Coarsen))
    stageInRegisters(program, wants(Rewrite::Vectorize));
  if (wants(Rewrite::ReadOnly)) markReadOnly(program);
  if (wants(Rewrite::Simd)) packLanes(program);
  if (wants(Rewrite::Privatize)) privatize(program);
}

} // namespace warpsmith::rewrite
