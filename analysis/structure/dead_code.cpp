#include "analysis/structure/dead_code.h"

#include "analysis/ir/walk.h"

#include <algorithm>

namespace warpsmith::structure {

using namespace ir;

/// Code that is printed as it was written has to put its result somewhere.
void dropUnneededResult(Stmt &stmt, const VarSet &needed) {
  auto *effect = stmt.as<Effect>();
  if (effect && effect->result && effect->code.empty() && !needed.contains(effect->result)) effect->result = nullptr;
}

namespace {

/// Walks backwards with the set of variables whose present value may still be read.
class Sweep {
public:
  explicit Sweep(bool removes) : removes_(removes) {}

  void block(Block &statements, VarSet &live, const VarSet &afterLoop) {
    for (size_t i = statements.size(); i-- > 0;) {
      Stmt &stmt = statements[i];
      visitBlocks(stmt, live, afterLoop);
      if (removes_ && prune(stmt, live)) {
        statements.erase(statements.begin() + static_cast<std::ptrdiff_t>(i));
        continue;
      }
      if (const Var declared = declaredBy(stmt)) live.erase(declared);
      if (const auto *assign = stmt.as<Assign>()) {
        live.erase(assign->variable);
        needed_.insert(assign->variable);
      }
      addReads(stmt, live);
    }
  }

private:
  void addReads(const Stmt &stmt, VarSet &live) {
    for (const Expr &expr : expressionsOf(stmt))
      forEachNode(expr, [&](const Expr &node) {
        if (!node->variable) return;
        live.insert(node->variable);
        needed_.insert(node->variable);
      });
  }

  void visitBlocks(Stmt &stmt, VarSet &live, const VarSet &afterLoop) {
    if (stmt.as<Break>()) {
      live = afterLoop;
    } else if (auto *branch = stmt.as<If>()) {
      VarSet otherwise = live;
      block(branch->then, live, afterLoop);
      block(branch->otherwise, otherwise, afterLoop);
      live.merge(otherwise);
    } else if (stmt.as<For>() || stmt.as<While>()) {
      visitLoop(stmt, live);
    }
  }

  void visitLoop(Stmt &loop, VarSet &live) {
    Block &body = *blocksOf(loop).front();
    const VarSet after = live;
    addReads(loop, live);
    VarSet nextTrip = live;
    Sweep(false).block(body, nextTrip, after);
    live.merge(nextTrip);
    if (!removes_) return;
    VarSet atEnd = live;
    block(body, atEnd, after);
  }

  /// Drops what is dead in `stmt`, and says whether that is all of it.
  bool prune(Stmt &stmt, const VarSet &live) const {
    if (const auto *declare = stmt.as<Declare>()) return !needed_.contains(declare->variable);
    if (const auto *assign = stmt.as<Assign>()) return !live.contains(assign->variable);
    dropUnneededResult(stmt, needed_);
    auto *branch = stmt.as<If>();
    if (!branch || !branch->then.empty()) return false;
    branch->condition = negate(branch->condition);
    branch->then.swap(branch->otherwise);
    return branch->then.empty();
  }

  bool removes_;
  /// Variables that the statements kept so far read or assign.
  VarSet needed_;
};

void removeUnreachable(Block &block) {
  const auto jump = std::ranges::find_if(block, [](const Stmt &stmt) { return stmt.as<Break>() != nullptr; });
  if (jump != block.end()) block.erase(jump + 1, block.end());
}

size_t countStatements(const Block &body) {
  size_t count = 0;
  forEachStmt(body, [&](const Stmt &) { ++count; });
  return count;
}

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
    for (Stmt &stmt : block) dropUnneededResult(stmt, needed);
  });
  if (removed == 0) return false;
  // A test that went may have been all that needed its variables.
  removeDeadCode(body, results);
  return true;
}

void removeOverwrittenValues(Block &body) {
  editEachBlock(body, removeUnreachable);
  // A dead statement in a loop keeps what it reads alive until the next sweep.
  for (size_t before = 0, now = countStatements(body); now != before; before = now, now = countStatements(body)) {
    VarSet live;
    Sweep(true).block(body, live, {});
  }
}

} // namespace warpsmith::structure
