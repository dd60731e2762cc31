#include "rewriters/memory/shared_tree.h"
#include "rewriters/memory/shuffle.h"
#include "rewriters/passes/accumulation.h"
#include "rewriters/passes/block_code.h"
#include "rewriters/passes/loop_nest.h"
#include "rewriters/passes/privatize.h"
#include "rewriters/passes/simplify.h"
#include "rewriters/passes/sum_order.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr size_t kRoundsInWarp = 5;

Expr cellAt(const SharedTree &tree, const Expr &offset) {
  const int size = sizeOf(tree.left->type);
  return load(tree.left->type, tree.root.array, binary(Op::Div, offset, integer(Type::I32, size)), size);
}

/// The first rounds of a lane's part of the tree, which starts `offset` bytes in.
Expr foldInLane(const SharedTree &tree, const Expr &start, int64_t offset, size_t rounds, Block &code) {
  const int size = sizeOf(tree.left->type);
  const auto part = [&](int64_t at) { return foldInLane(tree, start, at, rounds - 1, code); };
  Expr value = load(tree.left->type, tree.root.array, binary(Op::Add, start, integer(Type::I32, offset / size)), size);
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
      const Expr bits =
          binary(Op::And, binary(Op::Shr, lane, number(static_cast<int64_t>(bit))), number((1 << (next - bit)) - 1));
      place = binary(Op::Add, place, binary(Op::Mul, bits, number(ascending[bit] / size)));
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
    results.push_back(Stmt{Store{cellAt(tree, number(tree.root.offset)), ref(total)}});
  }
  append(code, {warpBarrier(), Stmt{If{binary(Op::Eq, lane, number(0)), std::move(results), {}}}});
  return {barrier(), Stmt{If{binary(Op::Lt, lane, number(kWarpSize)), std::move(code), {}}}, barrier()};
}

/// Whether each thread brings the tree one value, in the cell with its own number.
bool hasCellPerThread(const SharedTree &tree, int threads) {
  std::vector<int64_t> strides = tree.strides;
  std::ranges::sort(strides);
  for (size_t bit = 0; bit < strides.size(); ++bit)
    if (strides[bit] != int64_t{sizeOf(tree.left->type)} << bit) return false;
  return 1 << strides.size() == threads;
}

/// The atomic, if all that follows the stretch is one thread passing on the trees' results by their own operations.
std::optional<Block> finalAtomics(const Block &body, const TreeStretch &stretch, int threads, const Facts &known) {
  const auto *branch = stretch.end + 1 == body.size() ? body.back().as<If>() : nullptr;
  if (!branch || !branch->otherwise.empty() || !picksFirstThread(branch->condition, threads, known))
    return std::nullopt;
  const auto passesOn = [&](const Stmt &stmt) {
    const auto *atomic = stmt.as<Effect>();
    const auto op = atomic ? combinerOf(*atomic) : std::nullopt;
    if (!op || !isGlobalAccess(atomic->target) || !Facts::isUniform(known.expand(atomic->target->operands[0])))
      return false;
    const Expr &total = atomic->arguments[0];
    return std::ranges::any_of(stretch.trees, [&](const SharedTree &tree) {
      const Expr a = ref(tree.left), b = ref(tree.right);
      return total->op == Op::Load && total->variable == tree.root.array && total->type == a->type &&
             known.offsetOf(total) == tree.root.offset && hasCellPerThread(tree, threads) &&
             (same(tree.combination, binary(*op, a, b)) || same(tree.combination, binary(*op, b, a)));
    });
  };
  return std::ranges::all_of(branch->then, passesOn) ? std::optional(branch->then) : std::nullopt;
}

/// A sum that ends in atomics has no order, so each thread may as well send its own term.
bool turnIntoAtomics(Program &program, const TreeStretch &stretch, int threads, const Facts &known) {
  auto atomics = finalAtomics(program.body, stretch, threads, known);
  if (!atomics || !program.schedule.has(Rewrite::Privatize)) return false;
  Program direct = program;
  const auto addsFloats = [](const SharedTree &tree) { return isFloat(tree.left->type); };
  if (program.schedule.numerics == Numerics::Exact && std::ranges::any_of(stretch.trees, addsFloats) &&
      !requireContention(direct, Polynomial::of(builtin(Op::GridDim, 0))))
    return false;
  Block &body = direct.body;
  body.resize(stretch.begin);
  for (const SharedTree &tree : stretch.trees) {
    const Var term = makeLocal(tree.root.array->name, tree.left->type);
    const auto isAt = [&](const Expr &node, const Polynomial &offset) {
      return node->op == Op::Load && node->variable == tree.root.array && node->type == term->type &&
             known.offsetOf(node) == offset;
    };
    const Polynomial own = Polynomial::of(builtin(Op::ThreadIdx, 0)) * sizeOf(term->type) + tree.root.offset;
    editEachStmt(body, [&](Stmt &stmt) {
      if (const auto *store = stmt.as<Store>(); store && isAt(store->target, own))
        stmt.node = Assign{term, store->value};
    });
    // An atomic on the thread's own cell has no counterpart in a register.
    if (anyStmt(body, [&](const Stmt &stmt) { return stmt.as<Effect>() != nullptr; })) return false;
    transform(body, [&](const Expr &node) { return isAt(node, own) ? ref(term) : node; });
    transform(*atomics, [&](const Expr &node) { return isAt(node, tree.root.offset) ? ref(term) : node; });
    body.insert(body.begin(), Stmt{Declare{term, nullptr}});
  }
  for (Stmt &stmt : *atomics) stmt.as<Effect>()->target = known.expand(stmt.as<Effect>()->target);
  append(body, std::move(*atomics));
  simplify(direct);
  // Left as they are, so many atomics would be slow, and for floats inaccurate.
  Program gathered = direct;
  if (liftToLoopNest(gathered)) return false;
  findOrderedSums(gathered);
  privatize(gathered);
  if (gathered.declined.contains(Rewrite::Privatize)) return false;
  program = std::move(direct);
  program.needsPrivatizing = true;
  return true;
}

} // namespace

void shuffleTrees(Program &program) {
  const auto [threads, rows, planes] = program.sample.block;
  if (!anyStmt(program.body, isBarrier) || rows * planes != 1 || threads < kWarpSize) return;
  Program fixed = program;
  for (int dimension = 0; dimension < 3; ++dimension) {
    const Expr size = builtin(Op::BlockDim, dimension), value = integer(Type::U32, program.sample.block.at(dimension));
    fixed.require(binary(Op::Eq, size, value), "the block is the one whose tree was traced");
    transform(fixed.body, [&](const Expr &node) { return same(node, size) ? value : node; });
  }
  simplify(fixed);
  for (size_t at = 0; at < fixed.body.size(); ++at) {
    if (!anyStmt({fixed.body[at]}, isBarrier)) continue;
    const Facts known = fixed.facts();
    const auto stretch = treesFrom(fixed.body, at, static_cast<int>(threads), known);
    if (!stretch) continue;
    if (turnIntoAtomics(fixed, *stretch, static_cast<int>(threads), known)) {
      fixed.applied[Rewrite::Shuffle] = "tree to atomics";
      break;
    }
    const Block code = foldInFirstWarp(stretch->trees);
    const auto first = fixed.body.begin() + static_cast<ptrdiff_t>(at);
    fixed.body.insert(fixed.body.erase(first, first + static_cast<ptrdiff_t>(stretch->end - at)), code.begin(),
                      code.end());
    fixed.applied[Rewrite::Shuffle] = "tree";
    at += code.size() - 1;
  }
  if (!fixed.applied.contains(Rewrite::Shuffle))
    return program.decline(
        Rewrite::Shuffle,
        "no stretch between barriers is a balanced tree of 32 or more cells whose root alone is used");
  simplify(fixed);
  program = std::move(fixed);
}

} // namespace warpsmith::rewrite
