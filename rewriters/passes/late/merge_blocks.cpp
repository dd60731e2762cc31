// threadIdx.z numbers the original's blocks, so each keeps its lanes to itself and needs nothing of the others.
#include "rewriters/passes/late/merge_blocks.h"

#include "rewriters/analyses/meetings.h"
#include "rewriters/analyses/phases.h"
#include "rewriters/core/block_code.h"
#include "rewriters/passes/late/geometry.h"
#include "rewriters/passes/scalar/coordinates.h"
#include "support/text.h"

#include <numeric>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// A multiprocessor holds too few blocks of one warp to be full.
constexpr int kMergedThreads = 128;

std::optional<Reason> whyBlocksStayApart(const Program &program, const std::array<int64_t, 3> &block) {
  const Block &body = program.nest.body;
  if (!cooperationIn(body)) return Reason{"the kernel's threads do not cooperate"};
  const int64_t threads = block[0] * block[1];
  if (block[2] > 1 || kWarpSize % threads != 0) return Reason{"a block is not a warp, or an equal part of one"};
  if (threads < kWarpSize && anyStmt(body, isWarpEffect))
    return Reason{"its shuffles or votes would reach other blocks"};
  return whyBlockMayPart(body);
}

/// The bytes of one block's part of a merged array.
int64_t shareOf(const Var &array, const Program &program) {
  const int64_t bytes =
      array->count > 0 ? array->count * sizeOf(array->type) : static_cast<int64_t>(program.plan.sample.sharedBytes);
  const int64_t unit = std::max(array->alignment, kWidestAccess);
  return (bytes + unit - 1) / unit * unit;
}

void giveEachItsArrays(Program &program, const Var &slot, int blocks) {
  for (const Var &array : mentionedIn(program.nest.body)) {
    if (array->storage != Storage::Shared) continue;
    if (array->count == 0) program.plan.mostDynamicShared = static_cast<int64_t>(program.plan.sample.sharedBytes);
    const int64_t share = shareOf(array, program);
    const Var all = makeVariable({.name = array->name,
                                  .type = array->type,
                                  .storage = Storage::Shared,
                                  .count = blocks * share / sizeOf(array->type),
                                  .alignment = std::max(array->alignment, kWidestAccess)});
    transform(program.nest.body, [&](const Expr &node) {
      if (node->variable != array) return node;
      const int unit = std::gcd(node->unit, sizeOf(node->type));
      const Expr index = slot * (share / unit) + cast(Type::I32, node->operands[0]) * (node->unit / unit);
      return load(node->type, all, index, unit, node->location ? *node->location : Location());
    });
  }
}

/// If it fails, it leaves the program in no useful state.
std::optional<Reason> merge(Program &program) {
  const auto sideOf = [&](int dimension) -> int64_t {
    const auto &geometry = program.nest.geometry;
    return geometry ? integerValue(geometry->block.at(dimension)).value() : program.plan.sample.block.at(dimension);
  };
  const std::array block{sideOf(0), sideOf(1), sideOf(2)};
  if (std::optional<Reason> reason = whyBlocksStayApart(program, block)) return reason;
  const auto threads = static_cast<int>(block[0] * block[1]);
  int64_t bytes = 0;
  int dynamicArrays = 0;
  for (const Var &array : mentionedIn(program.nest.body)) {
    if (array->storage != Storage::Shared) continue;
    if (shareOf(array, program) == 0 || (array->count == 0 && ++dynamicArrays > 1))
      return Reason{concat("it is not known where ", array->name, " ends")};
    bytes += shareOf(array, program);
  }
  // A block has at most 64 threads along z.
  int blocks = std::min(kMergedThreads / threads, 64);
  while (blocks * bytes > program.target.sharedBudget) blocks /= 2;
  if (blocks < 2) return Reason{"shared memory has no room for two blocks"};

  fixOriginalBlock(program, "the block is the one that was merged");
  if (!program.nest.geometry) program.nest.geometry = launchAsBefore(program);
  Block &body = program.nest.body;
  const Var slot = makeLocal("slot", Type::I32), number = makeLocal("block_x", Type::U32);
  const Expr count = cast(Type::U32, ir::ref(program.plan.name("blocks", cast(Type::I64, builtin(Op::GridDim, 0)))));
  replace(body, builtin(Op::ThreadIdx, 2), integer(Type::U32, 0));
  replace(body, builtin(Op::BlockIdx, 0), ref(number));
  replace(body, builtin(Op::GridDim, 0), count);
  giveEachItsArrays(program, slot, blocks);
  Stmt wait = warpBarrier();
  if (threads < kWarpSize)
    wait.as<Effect>()->arguments = {integer(Type::U32, (1 << threads) - 1) << slot * threads % kWarpSize};
  editEachStmt(body, [&](Stmt &stmt) {
    if (isBarrier(stmt)) stmt.node = wait.node;
  });
  body = {Stmt{Declare{slot, cast(Type::I32, builtin(Op::ThreadIdx, 2))}},
          Stmt{Declare{number, builtin(Op::BlockIdx, 0) * blocks + builtin(Op::ThreadIdx, 2)}},
          Stmt{If{lt(number, count), std::move(body), {}}}};

  Geometry &geometry = *program.nest.geometry;
  geometry.grid[0] = hostExpr(Polynomial::of(builtin(Op::GridDim, 0)) + (blocks - 1)) / blocks;
  geometry.block = {integer(Type::U32, block[0]), integer(Type::U32, block[1]), integer(Type::U32, blocks)};
  geometry.maxThreadsPerBlock = threads * blocks;
  program.log.note(Rewrite::MergeBlocks, concat(blocks));
  return std::nullopt;
}

} // namespace

void mergeBlocks(Program &program) {
  if (program.nest.hasAxes()) return program.log.decline(Rewrite::MergeBlocks, "the kernel's threads do not cooperate");
  Program merged = program;
  if (const std::optional<Reason> reason = merge(merged))
    return program.log.decline(Rewrite::MergeBlocks, reason->text, reason->location);
  program = std::move(merged);
}

} // namespace warpsmith::rewrite
