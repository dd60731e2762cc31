#include "rewriters/analyses/barrier_order.h"

#include "rewriters/analyses/agreement.h"
#include "rewriters/analyses/phases.h"

#include <algorithm>
#include <ranges>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

class PhaseWalk {
public:
  explicit PhaseWalk(Agreement agreement) : agreement_(std::move(agreement)) {}

  std::vector<OrderedPair> pairs;
  std::optional<Reason> obstacle;

  /// `isLast` says that a thread which reaches the block's end has finished.
  void visit(const Block &block, bool isLast) {
    for (const Stmt &stmt : block) {
      if (obstacle) return;
      const auto *branch = stmt.as<If>();
      if (isBarrier(stmt))
        earlier_.add(std::exchange(phase_, {}));
      else if (!holdsBarrier(stmt))
        forEachStmt({stmt}, [&](const Stmt &inner) { note(inner); });
      else if (branch && isLast && &stmt == &block.back() && !anyStmt(branch->otherwise, isBarrier))
        visitWayOut(stmt);
      else if (!agreement_.keepsTogether(stmt))
        obstacle = {"the threads of a block may not all reach a barrier", stmt.location};
      else if (stmt.as<While>())
        obstacle = {"a loop with barriers does not count its trips", stmt.location};
      else
        visitCommon(stmt);
    }
  }

private:
  struct Uses {
    VarSet read, written;

    void add(Uses more) {
      read.merge(more.read);
      written.merge(more.written);
    }
  };

  /// A loop's second trip meets what the first has left, and it may make none.
  void visitCommon(const Stmt &stmt) {
    note(stmt);
    const Uses before = phase_;
    Uses after = stmt.as<For>() ? before : Uses();
    for (const Block *inner : blocksOf(stmt)) {
      phase_ = before;
      for (int trip = 0; trip < (stmt.as<For>() ? 2 : 1); ++trip) visit(*inner, false);
      after.add(phase_);
    }
    phase_ = after;
  }

  /// A barrier waits for the threads that leave, so all that they do comes before it.
  void visitWayOut(const Stmt &stmt) {
    note(stmt);
    visit(stmt.as<If>()->otherwise, true);
    visit(stmt.as<If>()->then, true);
  }

  void note(const Stmt &stmt) {
    for (const Expr &expr : valuesReadBy(stmt))
      forEachNode(expr, [&](const Expr &node) {
        if (node->op == Op::Load) note(node->variable, false, stmt.location);
      });
    if (const Expr target = targetOf(stmt)) note(target->variable, true, stmt.location);
  }

  void note(const Var &memory, bool writes, const Location &where) {
    if (!isGlobal(memory)) return;
    (writes ? phase_.written : phase_.read).insert(memory);
    for (const Var &other : earlier_.written) order(other, memory, where);
    for (const Var &other : writes ? earlier_.read : VarSet()) order(memory, other, where);
  }

  void order(const Var &written, const Var &used, const Location &where) {
    const auto isThis = [&](const OrderedPair &pair) { return pair.written == written && pair.used == used; };
    if (std::ranges::none_of(pairs, isThis)) pairs.push_back({written, used, where});
  }

  Agreement agreement_;
  Uses phase_, earlier_;
};

} // namespace

std::variant<std::vector<OrderedPair>, Reason> orderOfBarriers(const Nest &nest) {
  const auto coordinates = std::views::keys(nest.inner);
  PhaseWalk walk(Agreement(nest.body, {coordinates.begin(), coordinates.end()}));
  walk.visit(nest.body, true);
  if (walk.obstacle) return *walk.obstacle;
  return walk.pairs;
}

} // namespace warpsmith::rewrite
