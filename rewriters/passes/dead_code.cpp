#include "rewriters/passes/dead_code.h"

#include "analysis/ir/walk.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// The thread's own variable that the statement exists to set, or null.
Var resultOf(const Stmt &stmt) {
  if (const auto *declare = stmt.as<Declare>()) return declare->variable;
  if (const auto *assign = stmt.as<Assign>()) return assign->variable;
  const Expr target = stmt.as<Effect>() ? nullptr : targetOf(stmt);
  return target && target->variable->storage == Storage::Private ? target->variable : nullptr;
}

VarSet neededVariables(const Block &body, const VarSet &results) {
  VarSet needed;
  VarMap<std::vector<const Stmt *>> setters;
  std::vector<const Stmt *> work;
  forEachStmt(body, [&](const Stmt &stmt) {
    const Var result = resultOf(stmt);
    (result ? setters[result] : work).push_back(&stmt);
  });
  const auto need = [&](const Var &variable) {
    if (!variable || !needed.insert(variable).second) return;
    const std::vector<const Stmt *> &more = setters[variable];
    work.insert(work.end(), more.begin(), more.end());
  };
  for (const Var &result : results) need(result);
  while (!work.empty()) {
    const Stmt *stmt = work.back();
    work.pop_back();
    for (const Expr &expr : expressionsOf(*stmt)) forEachNode(expr, [&](const Expr &node) { need(node->variable); });
  }
  return needed;
}

bool isDead(const Stmt &stmt, const VarSet &needed) {
  if (const auto *branch = stmt.as<If>()) return branch->then.empty() && branch->otherwise.empty();
  if (const auto *loop = stmt.as<For>()) return loop->body.empty();
  const Var result = resultOf(stmt);
  return result && !needed.contains(result);
}

} // namespace

bool removeDeadCode(Block &body, const VarSet &results) {
  const VarSet needed = neededVariables(body, results);
  size_t removed = 0;
  editEachBlock(body, [&](Block &block) {
    removed += std::erase_if(block, [&](const Stmt &stmt) { return isDead(stmt, needed); });
    for (Stmt &stmt : block)
      if (auto *effect = stmt.as<Effect>(); effect && effect->result && !needed.contains(effect->result))
        effect->result = nullptr;
  });
  if (removed == 0) return false;
  // A test that went may have been all that needed its variables.
  removeDeadCode(body, results);
  return true;
}

} // namespace warpsmith::rewrite
