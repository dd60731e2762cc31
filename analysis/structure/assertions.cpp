#include "analysis/structure/assertions.h"

#include "analysis/ir/walk.h"

namespace warpsmith::structure {
namespace {

using namespace ir;

bool fails(const Stmt &stmt) { return stmt.as<Effect>() && stmt.as<Effect>()->name == kFailedAssertion; }

bool onlyFails(const Block &block) { return block.size() == 1 && fails(block[0]); }

/// Floats are left out, since the device may flush or fuse where the host does not.
bool hostCanCheck(const Expr &condition) {
  return !anyNode(condition, [](const Expr &node) {
    const bool isArgument = node->variable && node->variable->argument >= 0;
    return isFloat(node->type) || node->op == Op::Load || node->op == Op::Call || node->op == Op::Select ||
           node->op == Op::ThreadIdx || node->op == Op::BlockIdx || (node->variable && !isArgument);
  });
}

} // namespace

void takeAssertions(Kernel &kernel) {
  const VarSet changed = changedIn(kernel.body);
  VarMap<Expr> uniform;
  editEachStmt(kernel.body, [&](Stmt &stmt) {
    if (const auto *declare = stmt.as<Declare>(); declare && declare->value && !changed.contains(declare->variable))
      if (const Expr value = substitute(declare->value, uniform); hostCanCheck(value))
        uniform[declare->variable] = value;
    auto *branch = stmt.as<If>();
    if (!branch || (!onlyFails(branch->then) && !onlyFails(branch->otherwise))) return;
    const bool failsIfTrue = onlyFails(branch->then);
    const Expr holds = substitute(failsIfTrue ? negate(branch->condition) : branch->condition, uniform);
    if (!hostCanCheck(holds)) return;
    kernel.assertions.push_back(holds);
    (failsIfTrue ? branch->then : branch->otherwise).clear();
  });
}

} // namespace warpsmith::structure
