#include "rewriters/analyses/shared_tree.h"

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
        tree.left->type != first.left->type ||
        !same(tree.combine(ir::ref(first.left), ir::ref(first.right)), first.combination))
      return std::nullopt;
  }
  const auto hasRowsApart = [&](const SharedTree &tree) {
    const auto span = std::reduce(tree.strides.begin(), tree.strides.end());
    return tree.rows == all.front().rows && std::ranges::min(tree.strides) == sizeOf(tree.left->type) &&
           span < tree.pitch;
  };
  return std::ranges::all_of(all, hasRowsApart) ? std::optional(all) : std::nullopt;
}

} // namespace warpsmith::rewrite
