#include "rewriters/analyses/shared_tree.h"

#include "rewriters/analyses/block_trace.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Fewer rounds do not fill a warp.
constexpr size_t kFewestRounds = 5;

std::optional<int64_t> forThread(const Expr &expr, int thread, const Facts &known) {
  const auto value = evaluate(known.expand(expr), [&](const Expr &leaf) -> std::optional<Scalar> {
    if (leaf->op != Op::ThreadIdx) return std::nullopt;
    return Scalar::ofInteger(Type::U32, leaf->dimension == 0 ? thread : 0);
  });
  return value ? std::optional(value->bits) : std::nullopt;
}

bool isSubtree(const BlockTrace &trace, int number, const SharedTree &tree, size_t rounds, int64_t offset) {
  const BlockTrace::Value &value = trace.values[number];
  if (value.cell.array != tree.root.array || value.cell.offset != offset) return false;
  if (rounds == 0 || !value.combination) return rounds == 0 && !value.combination;
  return same(value.combination, tree.combination) && isSubtree(trace, value.left, tree, rounds - 1, offset) &&
         isSubtree(trace, value.right, tree, rounds - 1, offset + tree.strides[rounds - 1]);
}

std::optional<SharedTree> treeIn(BlockTrace &trace, const SharedCell &root) {
  const int top = trace.written.at(root);
  const Type type = trace.values[top].type;
  SharedTree tree{root, {}, trace.values[top].combination, trace.operand(type, false), trace.operand(type, true)};
  for (int at = top; trace.values[at].combination; at = trace.values[at].left)
    tree.strides.insert(tree.strides.begin(), trace.values[trace.values[at].right].cell.offset - root.offset);
  const bool isTree = tree.strides.size() >= kFewestRounds && sizeOf(type) >= 4 &&
                      isSubtree(trace, top, tree, tree.strides.size(), root.offset);
  return isTree ? std::optional(tree) : std::nullopt;
}

/// Finds the cells that the code after a stretch reads, of those that the stretch wrote.
class ReaderSearch {
public:
  ReaderSearch(const BlockTrace &trace, int threads, const Facts &known)
      : trace_(trace), threads_(threads), known_(known) {
    for (const auto &[cell, number] : trace.written) live_.insert(cell.array);
  }

  std::set<SharedCell> roots;

  /// False if it cannot tell.
  bool visit(const Stmt &stmt, bool isTopLevel, bool isFirstThreadOnly) {
    const auto *store = stmt.as<Store>();
    const std::vector<Expr> reads = store ? std::vector{store->value, store->target->operands[0]} : expressionsOf(stmt);
    for (const Expr &expr : reads)
      if (anyNode(expr, [&](const Expr &node) { return !noteRead(node, isFirstThreadOnly); })) return false;
    if (store && isTopLevel && overwritesAll(store->target)) live_.erase(store->target->variable);
    const auto *branch = stmt.as<If>();
    for (const Block *inner : blocksOf(stmt)) {
      const bool narrows = branch && inner == &branch->then && picksFirstThread(branch->condition, threads_, known_);
      for (const Stmt &child : *inner)
        if (!visit(child, false, isFirstThreadOnly || narrows)) return false;
    }
    return true;
  }

private:
  bool noteRead(const Expr &node, bool isFirstThreadOnly) {
    if (!node->variable || !live_.contains(node->variable)) return true;
    if (node->op != Op::Load) return false;
    for (int thread = 0; thread < (isFirstThreadOnly ? 1 : threads_); ++thread) {
      const auto index = forThread(node->operands[0], thread, known_);
      if (!index) return false;
      const SharedCell cell{node->variable, *index * node->unit};

      if (trace_.written.contains(cell)) roots.insert(cell);
    }
    return true;
  }

  bool overwritesAll(const Expr &target) const {
    std::set<int64_t> offsets;
    for (int thread = 0; thread < threads_; ++thread)
      if (const auto index = forThread(target->operands[0], thread, known_)) offsets.insert(*index * target->unit);
    return std::ranges::all_of(trace_.written, [&](const auto &entry) {
      return entry.first.array != target->variable || offsets.contains(entry.first.offset);
    });
  }

  const BlockTrace &trace_;
  int threads_;
  const Facts &known_;
  VarSet live_;
};

} // namespace

bool picksFirstThread(const Expr &condition, int threads, const Facts &known) {
  for (int thread = 0; thread < threads; ++thread)
    if (forThread(condition, thread, known) != (thread == 0 ? 1 : 0)) return false;
  return true;
}

std::optional<TreeStretch> treesFrom(const Block &body, size_t begin, int threads, const Facts &known) {
  if (findUnevenArray(body)) return std::nullopt;
  BlockTrace trace(threads);
  for (size_t at = 0; at < begin; ++at) trace.skip(body[at]);
  // The stretch ends with the last statement that writes, or the barrier after it.
  TreeStretch stretch{begin, begin};
  BlockTrace ahead = trace;
  for (size_t at = begin; at < body.size() && ahead.run(body[at]); ++at) {
    if (ahead.written == trace.written && !(isBarrier(body[at]) && at == stretch.end)) continue;
    trace = ahead;
    stretch.end = at + 1;
  }
  const auto from = [&](size_t at) { return body.begin() + static_cast<ptrdiff_t>(at); };
  const Block inside(from(begin), from(stretch.end)), later(from(stretch.end), body.end());
  VarSet set = declaredIn(inside), needed = mentionedIn(later);
  set.merge(changedIn(inside));
  needed.merge(changedIn(later));
  if (std::ranges::any_of(
          set, [&](const Var &variable) { return variable->storage != Storage::Shared && needed.contains(variable); }))
    return std::nullopt;

  ReaderSearch readers(trace, threads, known);
  if (!std::ranges::all_of(later, [&](const Stmt &stmt) { return readers.visit(stmt, true, false); }))
    return std::nullopt;
  for (const SharedCell &root : readers.roots) {
    const auto tree = treeIn(trace, root);
    if (!tree) return std::nullopt;
    stretch.trees.push_back(*tree);
  }
  return stretch.trees.empty() ? std::nullopt : std::optional(stretch);
}

} // namespace warpsmith::rewrite
