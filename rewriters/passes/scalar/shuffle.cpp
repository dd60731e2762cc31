#include "rewriters/passes/scalar/shuffle.h"
#include "rewriters/analyses/shared_tree.h"
#include "rewriters/core/block_code.h"
#include "rewriters/passes/scalar/coordinates.h"
#include "rewriters/passes/scalar/simplify.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr size_t kRoundsInWarp = 5;

Expr cellOf(const SharedTree &tree, const Expr &offset) {
  const int size = sizeOf(tree.left->type);
  return load(tree.left->type, tree.root.array, offset / size, size);
}

/// The first rounds of a lane's part of the tree, which starts `offset` bytes in.
Expr foldInLane(const SharedTree &tree, const Expr &start, int64_t offset, size_t rounds, Block &code) {
  const int size = sizeOf(tree.left->type);
  const auto part = [&](int64_t at) { return foldInLane(tree, start, at, rounds - 1, code); };
  Expr value = load(tree.left->type, tree.root.array, start + offset / size, size);
  if (rounds > 0) {
    const Expr left = part(offset);
    value = tree.combine(left, part(offset + tree.strides[rounds - 1]));
  }
  const Var named = makeLocal("part", value->type);
  code.push_back(Stmt{Declare{named, value}});
  return ref(named);
}

/// Bit b of a lane's number says which side it is on in the b-th of the last five rounds.
Block foldInFirstWarp(const std::vector<SharedTree> &trees) {
  const Expr lane = cast(Type::I32, builtin(Op::ThreadIdx, 0));
  const auto number = [](int64_t value) { return integer(Type::I32, value); };
  Block code, results;
  for (const SharedTree &tree : trees) {
    const size_t inLane = tree.strides.size() - kRoundsInWarp;
    const int size = sizeOf(tree.left->type);
    // Lanes go in the order of their cells, which keeps the loads free of conflicts where the tree allows.
    std::vector<int64_t> ascending(tree.strides.begin() + static_cast<ptrdiff_t>(inLane), tree.strides.end());
    std::ranges::sort(ascending);
    Expr place = number(tree.root.offset / size);
    for (size_t bit = 0, next = 1; bit < kRoundsInWarp; bit = next++) {
      while (next < kRoundsInWarp && ascending[next] == 2 * ascending[next - 1]) ++next;
      const Expr bits = (lane >> number(static_cast<int64_t>(bit))) & number((1 << (next - bit)) - 1);
      place = place + bits * number(ascending[bit] / size);
    }
    const Var start = makeLocal("first_cell", Type::I32), total = makeLocal("total", tree.left->type);
    code.push_back(Stmt{Declare{start, place}});
    const Expr own = foldInLane(tree, ref(start), 0, inLane, code);
    code.push_back(Stmt{Declare{total, own}});
    for (size_t round = inLane; round < tree.strides.size(); ++round) {
      const Var other = makeLocal("other", total->type);
      const int64_t distance = int64_t{1} << (std::ranges::find(ascending, tree.strides[round]) - ascending.begin());
      append(code, {shuffle("__shfl_down_sync", other, ref(total), number(distance)),
                    Stmt{Assign{total, tree.combine(ref(total), ref(other))}}});
    }
    results.push_back(Stmt{Store{cellOf(tree, number(tree.root.offset)), ref(total)}});
  }
  append(code, {warpBarrier(), Stmt{If{eq(lane, number(0)), std::move(results), {}}}});
  return {barrier(), Stmt{If{lt(lane, number(kWarpSize)), std::move(code), {}}}, barrier()};
}

} // namespace

std::optional<Program> withTracedBlock(const Program &program) {
  const auto [threads, rows, planes] = program.plan.sample.block;
  if (phaseBoundaries(program.nest.body).empty() || rows * planes != 1 || threads < kWarpSize) return std::nullopt;
  Program fixed = program;
  fixOriginalBlock(fixed, "the block is the one whose tree was traced");
  simplify(fixed);
  return fixed;
}

void shuffleTrees(Program &program) {
  std::optional<Program> fixed = withTracedBlock(program);
  if (!fixed) return program.log.decline(Rewrite::Shuffle, "the kernel has no tree in shared memory");
  Block &body = fixed->nest.body;
  bool folded = false;
  for (size_t at = 0; at < body.size(); ++at) {
    if (!anyStmt({body[at]}, isBarrier)) continue;
    const auto stretch = treesFrom(body, at, static_cast<int>(fixed->plan.sample.block[0]), fixed->facts());
    if (!stretch) continue;
    const Block code = foldInFirstWarp(stretch->trees);
    const auto first = body.begin() + static_cast<ptrdiff_t>(at);
    body.insert(body.erase(first, first + static_cast<ptrdiff_t>(stretch->end - at)), code.begin(), code.end());
    folded = true;
    at += code.size() - 1;
  }
  if (!folded)
    return program.log.decline(
        Rewrite::Shuffle,
        "no stretch between barriers is a balanced tree of 32 or more cells whose root alone is used");
  fixed->log.note(Rewrite::Shuffle, "tree");
  simplify(*fixed);
  program = std::move(*fixed);
}

} // namespace warpsmith::rewrite
