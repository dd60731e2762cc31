// Where lanes lie whole warps apart, each of the original's warps still runs as one, with its shuffles and coalescing.
#include "rewriters/passes/late/merge_threads.h"

#include "rewriters/analyses/meetings.h"
#include "rewriters/analyses/phases.h"
#include "rewriters/passes/block/lane_copies.h"
#include "rewriters/passes/late/geometry.h"
#include "rewriters/passes/scalar/coordinates.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int kMostMerged = 8;

std::optional<Reason> whyThreadsStayApart(const Program &program) {
  const Block &body = program.nest.body;
  if (program.nest.hasAxes()) return Reason{"the kernel's threads do not cooperate"};
  if (!anyStmt(body, isBarrier)) return Reason{"the kernel has no barrier"};
  if (std::optional<Reason> reason = whyBlockMayPart(body)) return reason;
  return whyWarpsMayPart(body, program.plan.sample.block);
}

/// How many of the `side` threads along one dimension of a block become one.
int lanesToMerge(const Program &program, uint32_t side, uint32_t threads) {
  const auto mostLanes = [&](const auto &suits) {
    int lanes = std::min(program.schedule.repeat, kMostMerged);
    while (lanes > 1 && (side % lanes != 0 || !suits(threads / lanes))) --lanes;
    return lanes;
  };
  if (threads % kWarpSize == 0 || anyStmt(program.nest.body, isWarpEffect))
    return mostLanes([](uint32_t left) { return left % kWarpSize == 0; });
  return mostLanes([](uint32_t left) {
    const uint32_t idle = (kWarpSize - left % kWarpSize) % kWarpSize;
    return 3 * idle <= left;
  });
}

class ThreadMerger {
public:
  /// `position` is the original's threadIdx along the dimension that shrinks, where lanes lie `spacing` apart.
  ThreadMerger(const Program &program, Var position, int dimension, int lanes, int spacing)
      : body_(program.nest.body), known_(body_, {}), copies_(known_), position_(std::move(position)),
        dimension_(dimension), lanes_(lanes), spacing_(spacing) {
    copies_.addCounter(lane_, lanes);
  }

  Block run() {
    findSingles();
    const Expr start = builtin(Op::ThreadIdx, dimension_) + cast(Type::U32, ir::ref(lane_)) * spacing_;
    return merge(body_, {Stmt{Declare{position_, start}}});
  }

private:
  /// Whether all the lanes go through it together. In a long loop they then share what they load.
  bool isJoint(const Stmt &stmt) const {
    if (holdsBarrier(stmt) || breaksOut(stmt)) return true;
    const auto *loop = stmt.as<For>();
    const auto isFixed = [&](const Expr &bound) { return Facts::isUniform(bound); };
    return loop && loop->unrolling != Unrolling::Full && std::ranges::all_of(expressionsOf(stmt), isFixed) &&
           anyNode(loop->body, isSharedAccess);
  }

  bool isSingle(const Expr &value) const {
    return !anyNode(value, [&](const Expr &node) {
      return node->op == Op::Load ||
             (node->variable && node->variable->storage == Storage::Local && !singles_.contains(node->variable));
    });
  }

  /// Finds the scalars that are the same in all of a thread's lanes, and are only set where those are together.
  void findSingles() {
    singles_ = declaredIn(body_);
    const std::function<void(const Block &, bool)> visit = [&](const Block &block, bool areJoint) {
      for (const Stmt &stmt : block) {
        const bool goesOn = areJoint && isJoint(stmt);
        const Var set = setBy(stmt);
        const auto isAlike = [&](const Expr &value) { return isSingle(value); };
        const bool isPlain = areJoint && !stmt.as<Effect>() && std::ranges::all_of(expressionsOf(stmt), isAlike);
        if (set && (isMemory(set) || !(stmt.as<For>() ? goesOn : isPlain))) singles_.erase(set);
        for (const Block *inner : blocksOf(stmt)) visit(*inner, goesOn);
      }
    };
    for (size_t known = SIZE_MAX; std::exchange(known, singles_.size()) != singles_.size();) visit(body_, true);
  }

  Block merge(const Block &block, Block recomputed) {
    Block result, region;
    const auto endRegion = [&](size_t at) {
      if (region.empty()) return;
      Block code = copies_.forLane(std::exchange(region, {}), std::span(block).subspan(at), recomputed, result);
      const Var lane = makeVariable(*lane_);
      rename(code, {{lane_, lane}});
      result.push_back(Stmt{countedLoop(lane, lanes_, std::move(code))});
    };
    for (size_t at = 0; at < block.size(); ++at) {
      Stmt stmt = block[at];
      const auto *declare = stmt.as<Declare>();
      const Var set = declare || stmt.as<Assign>() ? setBy(stmt) : nullptr;
      if (!isJoint(stmt) && !(set && singles_.contains(set))) {
        region.push_back(std::move(stmt));
        continue;
      }
      // Only an assignment changes what the region so far sees.
      if (!declare) endRegion(at);
      for (Expr *slot : expressionsOf(stmt)) *slot = copies_.inFirstLane(*slot);
      if (auto *loop = stmt.as<For>()) LaneCopies::readRangeOnce(*loop, result);
      for (Block *inner : blocksOf(stmt)) *inner = merge(*inner, recomputed);
      result.push_back(std::move(stmt));
    }
    endRegion(block.size());
    return result;
  }

  Block body_;
  Facts known_;
  LaneCopies copies_;
  Var position_, lane_ = makeLocal("part", Type::I32);
  int dimension_, lanes_, spacing_;
  VarSet singles_;
};

} // namespace

void mergeThreads(Program &program) {
  if (const std::optional<Reason> reason = whyThreadsStayApart(program))
    return program.log.decline(Rewrite::MergeThreads, reason->text, reason->location);
  std::array<uint32_t, 3> block = program.plan.sample.block;
  const int dimension = block[2] > 1 ? 2 : block[1] > 1 ? 1 : 0;
  const uint32_t threads = block[0] * block[1] * block[2];
  const int lanes = lanesToMerge(program, block.at(dimension), threads);
  if (lanes <= 1) return program.log.decline(Rewrite::MergeThreads, "no smaller block would fill its warps");
  block.at(dimension) /= lanes;

  fixOriginalBlock(program, "the block is the one whose threads were merged");
  const Var position = makeLocal(concat("thread_", "xyz"[dimension]), Type::U32);
  replace(program.nest.body, builtin(Op::ThreadIdx, dimension), ref(position));
  program.nest.body = ThreadMerger(program, position, dimension, lanes, static_cast<int>(block.at(dimension))).run();
  Geometry &geometry = program.nest.geometry.emplace(launchAsBefore(program));
  std::ranges::transform(block, geometry.block.begin(), [](uint32_t side) { return integer(Type::U32, side); });
  geometry.maxThreadsPerBlock = static_cast<int>(threads) / lanes;
  program.log.note(Rewrite::MergeThreads, concat(lanes));
}

} // namespace warpsmith::rewrite
