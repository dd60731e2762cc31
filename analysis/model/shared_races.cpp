#include "analysis/model/shared_races.h"

#include "analysis/ir/walk.h"
#include "analysis/model/dependences.h"
#include "analysis/model/trace.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::model {
namespace {

using namespace ir;

/// What one thread does to a cell in one phase.
struct SharedUse {
  Access access;
  int64_t rank;
};

/// The block's first two warps, its last, and the one in the middle that a tree's first round reaches.
std::set<int64_t> ranksToTrace(int64_t threads) {
  std::set<int64_t> ranks;
  for (const int64_t first : {int64_t{0}, int64_t{kWarpSize}, threads / 2, threads - kWarpSize})
    for (int64_t rank = std::max<int64_t>(first, 0); rank < std::min(first + kWarpSize, threads); ++rank)
      ranks.insert(rank);
  return ranks;
}

/// A collision at an address that rests on a made-up argument says nothing of the program.
std::set<const Node *> madeUpSites(const Kernel &kernel, const Sample &sample) {
  const Dependences dependences(kernel.body, false);
  const auto isMadeUp = [&](const Expr &address) {
    return std::ranges::any_of(dependences.of(address).variables,
                               [&](const Var &v) { return sample.guessed.contains(v); });
  };
  std::set<const Node *> sites;
  forEachNode(kernel.body, [&](const Expr &node) {
    if (node->op == Op::Load && isMadeUp(node->operands[0])) sites.insert(node.get());
  });
  forEachStmt(kernel.body, [&](const Stmt &stmt) {
    if (isVolatileAccess(stmt) && isMadeUp(stmt.as<Effect>()->arguments[0])) sites.insert(targetOf(stmt).get());
  });
  return sites;
}

bool areInOneWarp(const SharedUse &a, const SharedUse &b) { return a.rank / kWarpSize == b.rank / kWarpSize; }

bool areUnordered(const SharedUse &write, const SharedUse &other) {
  const Access &a = write.access, &b = other.access;
  if (write.rank == other.rank || (areInOneWarp(write, other) && a.warpSyncs != b.warpSyncs)) return false;
  if (b.kind != AccessKind::Write) return true;
  return std::max(a.value.knowledge, b.value.knowledge) != Knowledge::Foreign && a.bytes == b.bytes &&
         a.value.scalar.bits != b.value.scalar.bits;
}

Reason describeRace(const Kernel &kernel, const SharedUse &write, const SharedUse &other) {
  const VarSet variables = mentionedIn(kernel.body);
  const Var &array = *std::ranges::find(variables, sharedArrayAt(write.access.address), &Variable::id);
  const Location &where = *write.access.location, &otherWhere = *other.access.location;
  const std::string meeting =
      concat("thread ", write.rank, " of a block writes a cell of '", array->name, "' while thread ", other.rank,
             other.access.kind == AccessKind::Write ? " writes another value there" : " reads it",
             otherWhere.line == where.line ? "" : concat(" on line ", otherWhere.line));
  if (!areInOneWarp(write, other))
    return {concat("threads race: ", meeting, ", with no __syncthreads() between them"), where};
  return {concat("it takes a warp to run in lockstep: ", meeting, ", with no __syncwarp() between them"), where};
}

std::optional<Reason> findRaceAmong(const Kernel &kernel, const std::vector<SharedUse> &uses, bool isWithinWarp) {
  for (const SharedUse &write : uses) {
    if (write.access.kind != AccessKind::Write) continue;
    for (const SharedUse &other : uses)
      if (areInOneWarp(write, other) == isWithinWarp && areUnordered(write, other))
        return describeRace(kernel, write, other);
  }
  return std::nullopt;
}

} // namespace

std::optional<Reason> findSharedRace(const Kernel &kernel, const Sample &sample) {
  const auto isShared = [](const Expr &node) { return node->variable && node->variable->storage == Storage::Shared; };
  const auto mayWait = [](const Stmt &stmt) { return isOpaque(stmt) && targetOf(stmt) && !isVolatileAccess(stmt); };
  if (sample.isBlockGuessed || !anyNode(kernel.body, isShared) || anyStmt(kernel.body, mayWait)) return std::nullopt;

  const Tracer tracer(kernel);
  const std::set<const Node *> ignored = madeUpSites(kernel, sample);
  const auto [width, height, depth] = sample.block;
  std::map<std::pair<int64_t, uint64_t>, std::vector<SharedUse>> usesByPhaseAndCell;
  for (const int64_t rank : ranksToTrace(int64_t{width} * height * depth)) {
    const Point thread{rank % width, rank / width % height, rank / width / height};
    for (const Access &access : tracer.run(sample, thread, {.followsShared = true}).accesses) {
      if (!sharedArrayAt(access.address) || access.index > Knowledge::Known || !access.certain ||
          ignored.contains(access.site))
        continue;
      std::vector<SharedUse> &uses = usesByPhaseAndCell[{access.barriers, access.address}];
      // Threads may all store one value and read it back, so a thread's store stands for its later reads.
      const bool isRepeat = !uses.empty() && uses.back().rank == rank && access.kind == AccessKind::Read &&
                            uses.back().access.warpSyncs == access.warpSyncs;
      if (!isRepeat) uses.push_back({access, rank});
    }
  }
  // A race between warps comes first, since no __syncwarp() would mend it.
  for (const bool isWithinWarp : {false, true})
    for (const auto &[cell, uses] : usesByPhaseAndCell)
      if (std::optional<Reason> race = findRaceAmong(kernel, uses, isWithinWarp)) return race;
  return std::nullopt;
}

} // namespace warpsmith::model
