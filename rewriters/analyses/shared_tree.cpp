#include "rewriters/analyses/shared_tree.h"

#include "rewriters/analyses/reductions.h"
#include <algorithm>
#include <numeric>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Fewer rounds do not fill a warp.
constexpr size_t kFewestRounds = 5;

/// The number of the one value that a store combined with the cell's own.
std::optional<int> partnerOf(const BlockTrace &trace, const BlockTrace::Value &value) {
  std::set<int> others;
  const bool mixesTypes = anyNode(value.formula, [&](const Expr &node) {
    if (node->op != Op::Load) return false;
    others.insert(static_cast<int>(*integerValue(node->operands[0])));
    return node->type != value.type;
  });
  others.erase(value.previous);
  if (mixesTypes || trace.values[value.previous].type != value.type || others.size() != 1) return std::nullopt;
  return *others.begin();
}

Expr combinationOf(const BlockTrace::Value &value, const SharedTree &tree) {
  return transform(value.formula, [&](const Expr &node) {
    return node->op != Op::Load ? node
                                : ref(integerValue(node->operands[0]) == value.previous ? tree.left : tree.right);
  });
}

bool isSubtree(const BlockTrace &trace, int number, const SharedTree &tree, size_t rounds, int64_t offset) {
  const BlockTrace::Value &value = trace.values[number];
  if (value.cell.array != tree.root.array || value.cell.offset != offset) return false;
  if (rounds == 0 || !value.formula) return rounds == 0 && !value.formula;
  return same(combinationOf(value, tree), tree.combination) &&
         isSubtree(trace, value.previous, tree, rounds - 1, offset) &&
         isSubtree(trace, *partnerOf(trace, value), tree, rounds - 1, offset + tree.strides[rounds - 1]);
}

std::optional<SharedTree> treeAt(const BlockTrace &trace, const SharedCell &root) {
  const int top = trace.written.at(root);
  const Type type = trace.values[top].type;
  SharedTree tree{.root = root, .left = makeLocal("operand", type), .right = makeLocal("operand", type)};
  tree.combination = combinationOf(trace.values[top], tree);
  for (int at = top; trace.values[at].formula; at = trace.values[at].previous)
    tree.strides.insert(tree.strides.begin(),
                        trace.values[*partnerOf(trace, trace.values[at])].cell.offset - root.offset);
  const bool isTree = tree.strides.size() >= kFewestRounds && sizeOf(type) >= 4 &&
                      isSubtree(trace, top, tree, tree.strides.size(), root.offset);
  return isTree ? std::optional(tree) : std::nullopt;
}

bool isPairwise(const BlockTrace &trace) {
  return std::ranges::all_of(trace.values,
                             [&](const BlockTrace::Value &value) { return !value.formula || partnerOf(trace, value); });
}

bool isAlike(const SharedTree &tree, const SharedTree &other) {
  return tree.left->type == other.left->type &&
         same(tree.combine(ir::ref(other.left), ir::ref(other.right)), other.combination);
}

bool commutes(const SharedTree &tree) {
  static const std::set<Op> kOperators{Op::Add, Op::Mul, Op::RoundedMul, Op::And, Op::Or, Op::Xor, Op::Min, Op::Max};
  const Node &top = *tree.combination;
  return (kOperators.contains(top.op) || isFloatMinOrMax(top)) && top.operands[0]->op == Op::Variable &&
         top.operands[1]->op == Op::Variable;
}

bool isButterfly(std::span<const SharedTree> trees) {
  const SharedTree &first = trees.front();
  const int64_t size = sizeOf(first.left->type), bytes = std::ssize(trees) * size;
  std::vector<int64_t> ascending = first.strides;
  std::ranges::sort(ascending);
  for (size_t round = 0; round < ascending.size(); ++round)
    if (ascending[round] != size << round) return false;
  if (!commutes(first) || bytes != 2 * ascending.back()) return false;
  for (int64_t offset = 0; const SharedTree &tree : trees) {
    std::vector<int64_t> strides = first.strides;
    for (int64_t &stride : strides) stride = (offset ^ stride) - offset;
    if (tree.root.offset != first.root.offset + offset || tree.strides != strides || !isAlike(tree, first))
      return false;
    offset += size;
  }
  return true;
}

} // namespace

std::optional<TreeStretch> treesIn(Stretch stretch) {
  for (Stretch longer = stretch; longer.grow() && isPairwise(longer.trace());) stretch = longer;
  if (stretch.leavesScalars()) return std::nullopt;
  TreeStretch found{stretch.length()};
  for (const SharedCell &root : stretch.results()) {
    const auto tree = treeAt(stretch.trace(), root);
    if (!tree) return std::nullopt;
    found.trees.push_back(*tree);
  }
  return found.trees.empty() ? std::nullopt : std::optional(found);
}

std::vector<SharedTree> withButterfliesJoined(const std::vector<SharedTree> &trees) {
  std::vector<SharedTree> joined;
  for (auto first = trees.begin(), last = first; first != trees.end(); first = last) {
    last =
        std::find_if(first, trees.end(), [&](const SharedTree &tree) { return tree.root.array != first->root.array; });
    if (isButterfly({first, last}))
      joined.emplace_back(*first).copies = static_cast<int>(last - first);
    else
      joined.insert(joined.end(), first, last);
  }
  return joined;
}

std::optional<std::vector<SharedTree>> asRows(const std::vector<SharedTree> &trees) {
  std::vector<SharedTree> all;
  for (const SharedTree &tree : trees) {
    if (all.empty() || all.back().root.array != tree.root.array) {
      all.push_back(tree);
      continue;
    }
    SharedTree &first = all.back();
    if (first.rows == 1) first.pitch = tree.root.offset - first.root.offset;
    if (tree.root.offset != first.root.offset + first.rows++ * first.pitch || tree.strides != first.strides ||
        !isAlike(tree, first))
      return std::nullopt;
  }
  const auto hasRowsApart = [&](const SharedTree &tree) {
    const auto span = std::reduce(tree.strides.begin(), tree.strides.end());
    return tree.rows == all.front().rows && tree.copies == 1 &&
           std::ranges::min(tree.strides) == sizeOf(tree.left->type) && span < tree.pitch;
  };
  return std::ranges::all_of(all, hasRowsApart) ? std::optional(all) : std::nullopt;
}

} // namespace warpsmith::rewrite
