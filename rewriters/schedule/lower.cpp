#include "rewriters/schedule/lower.h"

#include "rewriters/arithmetic/demote.h"
#include "rewriters/arithmetic/hoist.h"
#include "rewriters/arithmetic/intrinsics.h"
#include "rewriters/arithmetic/lut.h"
#include "rewriters/arithmetic/reciprocals.h"
#include "rewriters/arithmetic/select.h"
#include "rewriters/arithmetic/separate.h"
#include "rewriters/arithmetic/simd.h"
#include "rewriters/arithmetic/sorts.h"
#include "rewriters/arithmetic/strength.h"
#include "rewriters/arithmetic/whole_sums.h"
#include "rewriters/contraction/round_sums.h"
#include "rewriters/memory/fuse_loops.h"
#include "rewriters/memory/parallel_reduce.h"
#include "rewriters/memory/private_arrays.h"
#include "rewriters/memory/shuffle.h"
#include "rewriters/memory/texture.h"
#include "rewriters/memory/tile.h"
#include "rewriters/passes/coalesce.h"
#include "rewriters/passes/coarsen.h"
#include "rewriters/passes/constant.h"
#include "rewriters/passes/loop_nest.h"
#include "rewriters/passes/privatize.h"
#include "rewriters/passes/promote.h"
#include "rewriters/passes/read_only.h"
#include "rewriters/passes/simplify.h"
#include "rewriters/passes/specialize.h"
#include "rewriters/passes/split_border.h"
#include "rewriters/passes/sum_order.h"
#include "rewriters/passes/unroll.h"
#include "rewriters/passes/vectorize.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

/// These arrange the work of a thread that has its points to itself.
constexpr std::array kPerThreadRewrites{Rewrite::Unroll, Rewrite::Coarsen, Rewrite::Tile, Rewrite::Vectorize};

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
    if (program.laneInWarp && std::ranges::find(kPerThreadRewrites, rewrite) != kPerThreadRewrites.end()) return false;
    const bool needsNest = std::ranges::find(kNestRewrites, rewrite) != kNestRewrites.end();
    return program.schedule.has(rewrite) && (!needsNest || program.isNest());
  };

  if (program.schedule.numerics != Numerics::Exact) openFusedCalls(program.body);
  if (wants(Rewrite::Demote)) demote(program);
  if (wants(Rewrite::Intrinsics) || wants(Rewrite::Strength)) useIntrinsics(program);
  simplify(program);
  if (wants(Rewrite::Specialize)) specialize(program);
  if (wants(Rewrite::Constant)) shareConstantTables(program);
  if (wants(Rewrite::Select)) sortsToNetworks(program);
  if (wants(Rewrite::Select)) swapsToMinMax(program);
  if (wants(Rewrite::Shuffle)) shuffleTrees(program);

  liftIfWanted(program);
  if (wants(Rewrite::Coalesce)) coalesce(program);
  if (wants(Rewrite::Privatize)) findOrderedSums(program);
  if (program.isNest()) program.border = program.body;
  if (wants(Rewrite::Separate)) sumWholeNumbersAsInts(program);
  if (wants(Rewrite::Unroll)) expandIrregularLoops(program);
  if (wants(Rewrite::SplitBorder)) splitBorder(program);
  if (program.isNest()) makeIndicesExact(program);
  // A window that the border cuts short has a fixed size only in the interior.
  if (wants(Rewrite::Select) && program.applied.contains(Rewrite::SplitBorder)) sortsToNetworks(program);
  if (wants(Rewrite::Promote)) promote(program);
  if (wants(Rewrite::FuseLoops)) fuseLoops(program);
  // Unless the interior was narrowed, all of this holds for the points that tiles leave over too.
  if (program.isNest() && !program.applied.contains(Rewrite::SplitBorder)) program.border = program.body;

  if (wants(Rewrite::ParallelReduce)) spreadOverWarps(program);
  if (program.laneInWarp)
    for (const Rewrite rewrite : kPerThreadRewrites) program.decline(rewrite, "a warp shares each point");
  if (wants(Rewrite::Privatize)) keepTalliesInRegisters(program);
  if (wants(Rewrite::Select)) branchesToSelects(program);
  if (wants(Rewrite::Lut)) tabulate(program);
  if (wants(Rewrite::Lut)) interpolate(program);
  if (wants(Rewrite::Hoist)) hoist(program);
  if (wants(Rewrite::Unroll)) unroll(program);
  if (wants(Rewrite::Strength)) divideSmallSums(program);
  if (wants(Rewrite::Simd)) pairSums(program);
  if (wants(Rewrite::Separate) && program.isNest()) separateMasks(program);
  if (wants(Rewrite::Separate)) separateReductions(program);
  if (wants(Rewrite::Coarsen)) coarsen(program);
  if (wants(Rewrite::Tile)) stageInSharedMemory(program);
  if (wants(Rewrite::Vectorize) || program.applied.contains(Rewrite::Coarsen))
    stageInRegisters(program, wants(Rewrite::Vectorize));
  if (wants(Rewrite::Shuffle) && program.isNest() && program.schedule.shufflesEdges) shuffleEdges(program);
  if (wants(Rewrite::ReadOnly)) markReadOnly(program);
  if (wants(Rewrite::Simd)) packLanes(program);
  if (wants(Rewrite::Simd)) packByteProducts(program);
  if (wants(Rewrite::Privatize)) moveArraysToSharedMemory(program);
  if (wants(Rewrite::Privatize)) privatize(program);
  if (program.needsPrivatizing && program.epilogue.empty())
    throw std::logic_error("a tree's atomics were not gathered");
  if (wants(Rewrite::Strength) && narrowTotals(program) && wants(Rewrite::Simd)) packByteProducts(program);
  if (program.applied.contains(Rewrite::Constant)) placeTables(program);
  if (wants(Rewrite::Texture)) readThroughTextures(program);
  if (wants(Rewrite::Strength)) divideByReciprocals(program);
  if (wants(Rewrite::Strength)) reduceStrength(program);
  if (wants(Rewrite::Shuffle)) program.decline(Rewrite::Shuffle, "the kernel has no tree in shared memory");
}

} // namespace warpsmith::rewrite
