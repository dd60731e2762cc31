#include "rewriters/core/block_code.h"

#include <bit>

namespace warpsmith::rewrite {

using namespace ir;

int threadsPerBlock(const Program &program) {
  const auto product = [](const auto &block) { return static_cast<int>(block[0] * block[1] * block[2]); };
  return program.schedule.has(Rewrite::BlockSize) || program.nest.hasFixedBlock() ? product(program.schedule.block)
                                                                                  : product(program.plan.sample.block);
}

Expr rankInBlock() {
  Expr rank = builtin(Op::ThreadIdx, 2);
  for (const int dimension : {1, 0}) rank = rank * builtin(Op::BlockDim, dimension) + builtin(Op::ThreadIdx, dimension);
  return cast(Type::I32, rank);
}

Polynomial rankInTeams(const std::vector<Axis> &axes) {
  Polynomial rank;
  int64_t threadsBelow = 1;
  for (const Axis &axis : axes) {
    if (!axis.team) continue;
    rank = rank + Polynomial::of(axis.team->rank) * threadsBelow;
    threadsBelow *= axis.team->threads;
  }
  return rank;
}

Expr threadsInBlock() {
  Expr threads = builtin(Op::BlockDim, 0);
  for (const int dimension : {1, 2}) threads = threads * builtin(Op::BlockDim, dimension);
  return cast(Type::I32, threads);
}

Stmt sharedOut(const Var &counter, int64_t begin, int64_t end, Block body) {
  return {For{counter, rankInBlock() + begin, asInt(end), threadsInBlock(), std::move(body), Unrolling::Never}};
}

Stmt assignmentTo(const Expr &place, const Expr &value) {
  return place->op == Op::Load ? Stmt{Store{place, value}} : Stmt{Assign{place->variable, value}};
}

Stmt barrier() { return {Effect{.kind = EffectKind::Barrier, .name = "__syncthreads"}}; }

Stmt warpBarrier(const Expr &mask) {
  Effect wait{.kind = EffectKind::Warp, .name = "__syncwarp"};
  if (mask) wait.arguments = {mask};
  return {std::move(wait)};
}

Expr maskOfSharers(const Nest &nest) {
  const int lanes = nest.lanesPerPoint();
  if (lanes == kWarpSize) return nullptr;
  return integer(Type::U32, (int64_t{1} << lanes) - 1) << (nest.indexAt(Level::Block) * lanes & (kWarpSize - 1));
}

Stmt shuffle(const char *name, const Var &result, const Expr &value, const Expr &distance, const Expr &mask) {
  return {Effect{EffectKind::Warp, name, result, nullptr, {mask ? mask : integer(Type::U32, -1), value, distance}}};
}

Stmt vote(const char *name, const Var &result, const Expr &condition, const Expr &mask) {
  const Expr lanes = mask ? mask : integer(Type::U32, -1);
  return {Effect{EffectKind::Warp, name, result, nullptr, {lanes, cast(Type::I32, condition)}}};
}

Stmt acrossWarp(const Var &partial, const Combiner &combine, int lanes, const Expr &mask) {
  const Var round = makeLocal("round", Type::I32), other = makeLocal("other", partial->type);
  const Expr distance = integer(Type::I32, 1) << round;
  return {countedLoop(round, std::countr_zero<unsigned>(lanes),
                      {shuffle("__shfl_xor_sync", other, ref(partial), distance, mask),
                       Stmt{Assign{partial, combine(ref(partial), ref(other))}}})};
}

int64_t staticSharedBytes(const Block &body) {
  int64_t bytes = 0;
  for (const Var &variable : mentionedIn(body))
    if (variable->storage == Storage::Shared) bytes += variable->count * sizeOf(variable->type) + 16;
  return bytes;
}

Var allocateShared(Program &program, std::string name, Type type, int64_t count, std::optional<int64_t> budget) {
  const int64_t room = budget.value_or(program.target.sharedBudget);
  if (count > room || program.nest.sharedBytes + count * sizeOf(type) > room) return nullptr;
  program.nest.sharedBytes += count * sizeOf(type);
  return makeVariable(
      {.name = std::move(name), .type = type, .storage = Storage::Shared, .count = count, .alignment = 16});
}

} // namespace warpsmith::rewrite
