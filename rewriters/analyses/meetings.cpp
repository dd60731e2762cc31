#include "rewriters/analyses/meetings.h"

#include "rewriters/analyses/agreement.h"
#include "rewriters/analyses/phases.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Whether it follows from a thread's place in its block alone, and is the same in each warp.
bool followsFromWarp(const Expr &expr, const std::array<uint32_t, 3> &block) {
  std::optional<Scalar> first;
  for (uint32_t rank = 0; rank < block[0] * block[1] * block[2]; ++rank) {
    const std::array place{rank % block[0], rank / block[0] % block[1], rank / block[0] / block[1]};
    const std::optional<Scalar> value = evaluate(expr, [&](const Expr &leaf) -> std::optional<Scalar> {
      if (leaf->op != Op::ThreadIdx && leaf->op != Op::BlockDim) return std::nullopt;
      return Scalar::ofInteger(Type::U32, (leaf->op == Op::ThreadIdx ? place : block).at(leaf->dimension));
    });
    if (rank % kWarpSize == 0) first = value;
    if (!value || value != first) return false;
  }
  return true;
}

Expr withoutWarpNumbers(const Expr &expr, const std::array<uint32_t, 3> &block) {
  if (followsFromWarp(expr, block)) return constant({expr->type, 0});
  std::vector<Expr> operands;
  for (const Expr &operand : expr->operands) operands.push_back(withoutWarpNumbers(operand, block));
  return withOperands(expr, std::move(operands));
}

} // namespace

std::optional<Reason> whyBlockMayPart(const Block &body) {
  const Agreement agreement(body);
  std::optional<Reason> reason;
  forEachStmt(body, [&](const Stmt &stmt) {
    const auto *effect = stmt.as<Effect>();
    if (effect && effect->kind == EffectKind::Barrier && !isBarrier(stmt))
      reason = {concat(effect->name, " counts the block's threads"), stmt.location};
    else if (!effect && holdsBarrier(stmt) && !agreement.keepsTogether(stmt))
      reason = {"the threads of a block may not all reach a barrier", stmt.location};
    else if (stmt.as<While>() && cooperationIn({stmt}).value_or(Cooperation()).level == Level::Grid)
      reason = {"this loop may wait for another thread", stmt.location};
  });
  return reason;
}

std::optional<Reason> whyWarpsMayPart(const Block &body, const std::array<uint32_t, 3> &block) {
  // No lane has left before the last barrier.
  const auto afterBarriers = [](const Block &code) {
    return Block(std::find_if(code.rbegin(), code.rend(), isBarrier).base(), code.end());
  };
  if (!anyStmt(afterBarriers(body), isWarpEffect)) return std::nullopt;
  // In this copy, the threads of a block agree wherever the lanes of a warp do.
  Block ofWarp = body;
  const Facts known(body, {});
  editEachStmt(ofWarp, [&](Stmt &stmt) {
    if (!stmt.as<Store>() && !stmt.as<Effect>())
      for (Expr *slot : expressionsOf(stmt)) *slot = withoutWarpNumbers(known.expand(*slot), block);
  });
  const Agreement agreement(ofWarp);
  std::optional<Reason> reason;
  forEachStmt(afterBarriers(ofWarp), [&](const Stmt &stmt) {
    if (!stmt.as<Effect>() && anyStmt({stmt}, isWarpEffect) && !agreement.keepsTogether(stmt))
      reason = {"the lanes of a warp may not all reach a shuffle or a vote", stmt.location};
  });
  return reason;
}

} // namespace warpsmith::rewrite
