#include "rewriters/passes/scalar/tree_atomics.h"
#include "rewriters/analyses/reductions.h"
#include "rewriters/analyses/shared_tree.h"
#include "rewriters/analyses/sum_order.h"
#include "rewriters/passes/scalar/shuffle.h"
#include "rewriters/passes/scalar/simplify.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Whether each thread brings the tree one value, in the cell with its own number.
bool hasCellPerThread(const SharedTree &tree, uint32_t threads) {
  std::vector<int64_t> strides = tree.strides;
  std::ranges::sort(strides);
  for (size_t bit = 0; bit < strides.size(); ++bit)
    if (strides[bit] != int64_t{sizeOf(tree.left->type)} << bit) return false;
  return 1U << strides.size() == threads;
}

/// The atomic, if all that follows the stretch is one thread passing on the trees' results by their own operations.
std::optional<Block> finalAtomics(const Block &body, size_t begin, const TreeStretch &stretch, uint32_t threads,
                                  const Facts &known) {
  const auto *branch = begin + stretch.length + 1 == body.size() ? body.back().as<If>() : nullptr;
  if (!branch || !branch->otherwise.empty() || !picksFirstThread(branch->condition, {threads, 1, 1}, known))
    return std::nullopt;
  const auto passesOn = [&](const Stmt &stmt) {
    const auto *atomic = stmt.as<Effect>();
    const auto op = atomic ? combinerOf(*atomic) : std::nullopt;
    if (!op || op == Op::Call || !isGlobalAccess(atomic->target) ||
        !Facts::isUniform(known.expand(atomic->target->operands[0])))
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
/// If it fails, it leaves the program in no useful state.
bool turnIntoAtomics(Program &program, size_t begin, const TreeStretch &stretch, uint32_t threads, const Facts &known) {
  auto atomics = finalAtomics(program.nest.body, begin, stretch, threads, known);
  if (!atomics) return false;

  const auto addsFloats = [](const SharedTree &tree) { return isFloat(tree.left->type); };
  if (program.schedule.numerics == Numerics::Exact && std::ranges::any_of(stretch.trees, addsFloats) &&
      !requireContention(program, Polynomial::of(builtin(Op::GridDim, 0))))
    return false;
  Block &body = program.nest.body;
  body.resize(begin);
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
  for (Stmt &stmt : *atomics) {
    Effect &atomic = *stmt.as<Effect>();
    atomic.target = known.expand(atomic.target);
    atomic.isPartOfTotal = true;
  }
  append(body, std::move(*atomics));
  simplify(program);
  return true;
}

} // namespace

void treesToAtomics(Program &program) {
  const auto isAtomic = [](const Stmt &stmt) { return stmt.as<Effect>() && combinerOf(*stmt.as<Effect>()); };
  std::optional<Program> fixed = anyStmt(program.nest.body, isAtomic) ? withTracedBlock(program) : std::nullopt;
  const std::vector<size_t> boundaries = fixed ? phaseBoundaries(fixed->nest.body) : std::vector<size_t>();
  const BlockSides &sides = program.plan.sample.block;
  if (boundaries.empty() || sides[1] * sides[2] != 1) return;
  const Facts known = fixed->facts();
  const auto stretch = treesIn(Stretch({{&fixed->nest.body, boundaries.front()}}, sides, known));
  if (!stretch || !turnIntoAtomics(*fixed, boundaries.front(), *stretch, sides[0], known)) return;
  fixed->log.note(Rewrite::Shuffle, "tree to atomics");
  program = std::move(*fixed);
}

bool hasGatheredItsAtomics(const Program &program) {
  return !anyStmt(program.nest.body, [](const Stmt &stmt) {
    return stmt.as<Effect>() && targetOf(stmt) && isGlobal(targetOf(stmt)->variable);
  });
}

} // namespace warpsmith::rewrite
