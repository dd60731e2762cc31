#include "rewriters/analyses/agreement.h"

#include <algorithm>

namespace warpsmith::rewrite {

using namespace ir;

Agreement::Agreement(const Block &body, VarSet differing) : differing_(std::move(differing)) {
  for (size_t known = SIZE_MAX; std::exchange(known, differing_.size()) != differing_.size();) visit(body, true);
}

bool Agreement::isCommon(const Expr &expr) const {
  return !anyNode(expr, [&](const Expr &node) {
    if (node->op == Op::ThreadIdx || !node->code.empty()) return true;
    return node->variable && (differing_.contains(node->variable) || node->variable->storage == Storage::Private);
  });
}

bool Agreement::maySplitByBreak(const Block &block) const {
  return std::ranges::any_of(block, [&](const Stmt &stmt) {
    const auto *branch = stmt.as<If>();
    return branch && breaksOut(stmt) &&
           (!isCommon(branch->condition) || maySplitByBreak(branch->then) || maySplitByBreak(branch->otherwise));
  });
}

bool Agreement::keepsTogether(const Stmt &stmt) const {
  return std::ranges::all_of(expressionsOf(stmt), [&](const Expr &expr) { return isCommon(expr); }) &&
         !(stmt.as<While>() && maySplitByBreak(stmt.as<While>()->body));
}

void Agreement::visit(const Block &block, bool areTogether) {
  for (const Stmt &stmt : block) {
    const bool agrees = areTogether && !stmt.as<Effect>() && keepsTogether(stmt);
    if (const Var set = setBy(stmt); set && !agrees) differing_.insert(set);
    if (const auto *effect = stmt.as<Effect>())
      for (const Expr &place : effect->assigned()) differing_.insert(place->variable);
    for (const Block *inner : blocksOf(stmt)) visit(*inner, agrees);
  }
}

} // namespace warpsmith::rewrite
