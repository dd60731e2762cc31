#include "rewriters/analyses/phases.h"

#include "analysis/structure/assertions.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

std::optional<Cooperation> cooperationAt(const Stmt &stmt) {
  if (isOpaque(stmt) && targetOf(stmt))
    return Cooperation{
        Level::Grid,
        {concat("`", stmt.as<Effect>()->name, "` may depend on other threads, or on where it runs"), stmt.location}};
  if (synchronizes(stmt) && !isOpaque(stmt)) {
    const Level level = isEffect(stmt, EffectKind::Warp)      ? Level::Warp
                        : isEffect(stmt, EffectKind::Barrier) ? Level::Block
                                                              : Level::Grid;
    return Cooperation{level, {concat(stmt.as<Effect>()->name, " ties threads to their block or warp"), stmt.location}};
  }
  if (stmt.as<While>() && hasEffect(stmt.as<While>()->body, EffectKind::Atomic))
    return Cooperation{Level::Grid, {"this loop may wait for another thread", stmt.location}};
  const auto isShared = [](const Expr &node) { return node->variable && node->variable->storage == Storage::Shared; };
  const auto isPrivateAddress = [](const Expr &node) {
    return node->op == Op::Variable && node->variable->storage == Storage::Private;
  };
  for (const Expr &expr : expressionsOf(stmt)) {
    if (anyNode(expr, isShared))
      return Cooperation{Level::Block, {"shared memory ties threads to their block", stmt.location}};
    if (anyNode(expr, isPrivateAddress))
      return Cooperation{Level::Thread, {"the address of a local variable ties the code to its thread", stmt.location}};
  }
  return std::nullopt;
}

} // namespace

std::optional<Cooperation> cooperationIn(const Block &body) {
  std::optional<Cooperation> all;
  forEachStmt(body, [&](const Stmt &stmt) {
    const std::optional<Cooperation> here = cooperationAt(stmt);
    if (!all) all = here;
    if (here) all->level = std::max(all->level, here->level);
  });
  return all;
}

bool synchronizes(const Stmt &stmt) {
  // What follows a failed assertion may be out of bounds.
  if (isOpaque(stmt)) return targetOf(stmt) || stmt.as<Effect>()->name == structure::kFailedAssertion;
  return stmt.as<Effect>() && !isEffect(stmt, EffectKind::Atomic);
}

bool isBarrier(const Stmt &stmt) {
  const auto *effect = stmt.as<Effect>();
  // Cooperative groups spell it the second way.
  return effect && (effect->name == "__syncthreads" ||
                    (effect->name == "__barrier_sync" && integerValue(effect->arguments.at(0)) == 0));
}

bool holdsBarrier(const Stmt &stmt) {
  return isBarrier(stmt) ||
         std::ranges::any_of(blocksOf(stmt), [](const Block *inner) { return anyStmt(*inner, isBarrier); });
}

bool isWarpEffect(const Stmt &stmt) { return isEffect(stmt, EffectKind::Warp); }

Var findUnevenArray(const Block &body) {
  VarMap<int> sizes;
  Var uneven;
  forEachNode(body, [&](const Expr &node) {
    if (isSharedAccess(node) &&
        sizes.try_emplace(node->variable, sizeOf(node->type)).first->second != sizeOf(node->type))
      uneven = node->variable;
  });
  return uneven;
}

std::vector<size_t> phaseBoundaries(const Block &body) {
  std::vector<size_t> positions;
  for (size_t at = 0; at < body.size(); ++at)
    if (hasEffect({body[at]}, EffectKind::Barrier)) positions.push_back(at);
  return positions;
}

} // namespace warpsmith::rewrite
