#include "rewriters/passes/scalar/shuffle.h"
#include "rewriters/analyses/agreement.h"
#include "rewriters/analyses/shared_tree.h"
#include "rewriters/core/block_code.h"
#include "rewriters/passes/scalar/coordinates.h"
#include "rewriters/passes/scalar/simplify.h"
#include "rewriters/passes/scalar/warp_scan.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr size_t kRoundsInWarp = 5;
constexpr size_t kMostTreesInTurn = 8;
constexpr int64_t kMostScannedPerThread = 8;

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

Expr number(int64_t value) { return integer(Type::I32, value); }

/// Bit b of a lane's number says which side it is on in the b-th of the last five rounds.
Block foldInWarp(const std::vector<SharedTree> &trees, const Expr &lane, const Expr &row) {
  Block code, results;
  for (const SharedTree &tree : trees) {
    const size_t inLane = tree.strides.size() - kRoundsInWarp;
    const int size = sizeOf(tree.left->type);
    // Lanes go in the order of their cells, which keeps the loads free of conflicts where the tree allows.
    std::vector<int64_t> ascending(tree.strides.begin() + static_cast<ptrdiff_t>(inLane), tree.strides.end());
    std::ranges::sort(ascending);
    const Expr root = number(tree.root.offset / size) + row * number(tree.pitch / size);
    Expr place = root;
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
    results.push_back(Stmt{Store{load(total->type, tree.root.array, root, size), ref(total)}});
  }
  append(code, {warpBarrier(), Stmt{If{eq(lane, number(0)), std::move(results), {}}}});
  return code;
}

/// The block's whole warps take a row each, and then the next rows.
Block foldRows(const std::vector<SharedTree> &trees, const Expr &rank, int threads) {
  const int rows = trees.front().rows, warps = threads / kWarpSize;
  Block code{barrier()};
  for (int first = 0; first < rows; first += warps) {
    const int taken = std::min(warps, rows - first);
    const Expr lane = taken > 1 ? rank & number(kWarpSize - 1) : rank;
    const Expr row = taken > 1 ? (rank >> number(kRoundsInWarp)) + number(first) : number(first);
    code.push_back(Stmt{If{lt(rank, number(int64_t{taken} * kWarpSize)), foldInWarp(trees, lane, row), {}}});
  }
  code.push_back(barrier());
  const size_t folded = code.size();
  for (const SharedTree &tree : trees) {
    const int size = sizeOf(tree.left->type);
    const Expr root = number(tree.root.offset / size);
    const auto cell = [&](const Expr &index) { return load(tree.left->type, tree.root.array, index, size); };
    for (int first = 1; first < tree.copies; first += threads)
      code.push_back(Stmt{If{lt(rank, tree.copies - first), {Stmt{Store{cell(root + first + rank), cell(root)}}}, {}}});
  }
  if (code.size() > folded) code.push_back(barrier());
  return code;
}

class ExchangeReplacer {
public:
  explicit ExchangeReplacer(Program &program)
      : program_(program), sides_(program.plan.sample.block), agreement_(program.nest.body) {
    for (int dimension = 2; dimension >= 0; --dimension) {
      const Expr coordinate = cast(Type::I32, builtin(Op::ThreadIdx, dimension));
      if (sides_.at(dimension) > 1) rank_ = rank_ ? rank_ * sides_.at(dimension) + coordinate : coordinate;
    }
  }

  /// Returns whether it replaced anything.
  bool visit(Block &block) {
    bool isChanged = false;
    path_.push_back({&block, 0});
    for (size_t at = 0; at < block.size(); ++at) {
      if (!holdsBarrier(block[at])) continue;
      path_.back().at = at;
      if (const auto [length, code] = replacement(); length > 0) {
        const auto first = block.begin() + static_cast<ptrdiff_t>(at);
        block.insert(block.erase(first, first + static_cast<ptrdiff_t>(length)), code.begin(), code.end());
        at += code.size() - 1;
        isChanged = true;
      } else if (!block[at].as<While>() && agreement_.keepsTogether(block[at])) {
        for (Block *inner : blocksOf(block[at])) isChanged |= visit(*inner);
      }
    }
    path_.pop_back();
    return isChanged;
  }

private:
  /// So many statements from the end of the path on, and the code that does the same.
  std::pair<size_t, Block> replacement() {
    const Facts known = program_.facts();
    const Stretch start(path_, sides_, known);
    const int threads = start.trace().threads();
    if (const auto found = treesIn(start)) {
      const std::vector<SharedTree> joined = withButterfliesJoined(found->trees);
      const auto trees = hasTreePerRow(joined) ? asRows(joined) : joined;
      if (trees) {
        program_.log.note(Rewrite::Shuffle, "tree");
        return {found->length, foldRows(*trees, rank_, threads)};
      }
    }
    const std::optional<SharedScan> scan = threads % kWarpSize == 0 ? scanIn(start) : std::nullopt;
    if (!scan || scan->cells > kMostScannedPerThread * threads ||
        staticSharedBytes(program_.nest.body) > program_.target.largestShared)
      return {};
    program_.log.note(Rewrite::Shuffle, "scan");
    return {scan->length, scanByShuffles(*scan, rank_, threads)};
  }

  /// One warp must not take those in turn, where the original has a warp for each.
  bool hasTreePerRow(const std::vector<SharedTree> &trees) const {
    const auto arrayOf = [](const SharedTree &tree) { return tree.root.array; };
    return (sides_[1] * sides_[2] > 1 || trees.size() > kMostTreesInTurn) &&
           std::ranges::adjacent_find(trees, {}, arrayOf) != trees.end();
  }

  Program &program_;
  BlockSides sides_;
  Agreement agreement_;
  Expr rank_;
  Path path_;
};

} // namespace

std::optional<Program> withTracedBlock(const Program &program) {
  const auto [columns, rows, planes] = program.plan.sample.block;
  const Block &body = program.nest.body;
  if (phaseBoundaries(body).empty() || columns * rows * planes < kWarpSize || findUnevenArray(body))
    return std::nullopt;
  Program fixed = program;
  fixOriginalBlock(fixed, "the block is the one whose tree was traced");
  simplify(fixed);
  return fixed;
}

void useShuffles(Program &program) {
  std::optional<Program> fixed = withTracedBlock(program);
  if (!fixed) return program.log.decline(Rewrite::Shuffle, "the kernel has no tree in shared memory");
  if (!ExchangeReplacer(*fixed).visit(fixed->nest.body))
    return program.log.decline(Rewrite::Shuffle,
                               "no stretch between barriers is a scan of integers, or a balanced tree of "
                               "32 or more cells whose root alone is used, or a butterfly whose operation commutes");
  simplify(*fixed);
  program = std::move(*fixed);
}

} // namespace warpsmith::rewrite
