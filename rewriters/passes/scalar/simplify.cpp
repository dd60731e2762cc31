#include "rewriters/passes/scalar/simplify.h"

#include "analysis/structure/dead_code.h"
#include "rewriters/core/simplify_expr.h"
#include "rewriters/passes/scalar/induction.h"
#include "rewriters/passes/scalar/name_values.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int kMostRounds = 12;

class Simplifier {
public:
  Simplifier(const Program &program, const AssumerFactory &assumerFor)
      : known_(program.facts()), assumer_(assumerFor ? assumerFor(known_) : facts::Assumer()) {}

  bool changed() const { return changed_; }

  Block visit(Block block) {
    Block result;
    for (Stmt &stmt : block) {
      for (Expr *slot : expressionsOf(stmt)) *slot = visit(*slot, targetOf(stmt) == *slot);
      if (stmt.as<If>())
        visitIf(std::move(stmt), result);
      else if (stmt.as<For>())
        visitFor(std::move(stmt), result);
      else
        visitOther(std::move(stmt), result);
    }
    return result;
  }

private:
  Expr visit(const Expr &expr, bool isPlace = false) {
    if (expr->op == Op::Variable && copies_.contains(expr->variable)) return copies_.at(expr->variable);
    std::vector<Expr> operands;
    for (const Expr &operand : expr->operands) operands.push_back(visit(operand));
    Expr node = withOperands(expr, std::move(operands));
    Expr simpler = isPlace ? nullptr : known_.assuming(assumer_, [&] { return simplifyNode(node, known_); });
    if (!simpler) return node;
    changed_ = true;
    return simpler;
  }

  void splice(Block block, Block &result) {
    changed_ = true;
    append(result, visit(std::move(block)));
  }

  void visitIf(Stmt stmt, Block &result) {
    If &branch = *stmt.as<If>();
    if (const auto taken = integerValue(branch.condition))
      return splice(std::move(*taken ? branch.then : branch.otherwise), result);
    branch.then = visit(std::move(branch.then));
    branch.otherwise = visit(std::move(branch.otherwise));
    if (branch.then.empty()) branch = If{negate(branch.condition), std::move(branch.otherwise), {}};
    result.push_back(std::move(stmt));
  }

  /// `for (row = y - r; row <= y + r; ++row)` becomes a loop that is the same for every thread.
  bool countFromZero(For &loop) {
    if (integerValue(loop.step) != 1 || !known_.dependsOnAxis(loop.begin)) return false;
    const Polynomial trips = known_.valueOf(loop.end) - known_.valueOf(loop.begin);
    if (!Facts::isUniform(trips)) return false;
    const Expr count = known_.toExpr(trips);
    const Var step = makeLocal(loop.counter->name + "_step", count->type);
    const Expr position = loop.begin + cast(loop.counter->type, ref(step));
    loop.body.insert(loop.body.begin(), Stmt{Declare{loop.counter, position}});
    const Var renamed = makeVariable(*loop.counter);
    rename(loop.body, {{loop.counter, renamed}});
    loop = For{step, integer(step->type, 0), count, integer(step->type, 1), std::move(loop.body), loop.unrolling};
    return true;
  }

  void visitFor(Stmt stmt, Block &result) {
    For &loop = *stmt.as<For>();
    if (known_.assuming(assumer_, [&] { return countFromZero(loop); })) changed_ = true;
    const auto span = (known_.valueOf(loop.end) - known_.valueOf(loop.begin)).asConstant();
    if (span && *span <= 0) return splice({}, result);
    if (span == 1 && integerValue(loop.step) == 1) {
      const Var only = makeVariable(*loop.counter);
      rename(loop.body, {{loop.counter, only}});
      loop.body.insert(loop.body.begin(), Stmt{Declare{only, loop.begin}, stmt.location});
      return splice(std::move(loop.body), result);
    }
    known_.learn(stmt);
    loop.body = visit(std::move(loop.body));
    result.push_back(std::move(stmt));
  }

  bool isCopy(const Declare &declare) const {
    const Expr &value = declare.value;
    if (!value || known_.isAssigned(declare.variable)) return false;
    return integerValue(value) || (value->op == Op::Variable && known_.isStable(value));
  }

  void visitOther(Stmt stmt, Block &result) {
    if (auto *loop = stmt.as<While>()) {
      if (integerValue(loop->condition) == 0) return splice({}, result);
      loop->body = visit(std::move(loop->body));
    }
    if (const auto *declare = stmt.as<Declare>(); declare && isCopy(*declare)) {
      copies_[declare->variable] = declare->value;
      return splice({}, result);
    }
    if (const auto *assign = stmt.as<Assign>(); assign && same(assign->value, ref(assign->variable)))
      return splice({}, result);
    known_.learn(stmt);
    result.push_back(std::move(stmt));
  }

  Facts known_;
  facts::Assumer assumer_;
  VarMap<Expr> copies_;
  bool changed_ = false;
};

} // namespace

void simplify(Program &program, const AssumerFactory &assumerFor) {
  const VarSet results = mentionedIn(program.nest.epilogue);
  for (int round = 0; round < kMostRounds; ++round) {
    bool changed = nameValues(program.nest.body, results);
    changed |= removeInductions(program.nest.body);
    changed |= structure::removeDeadCode(program.nest.body, results);
    Simplifier simplifier(program, assumerFor);
    program.nest.body = simplifier.visit(std::move(program.nest.body));
    if (!changed && !simplifier.changed()) break;
  }
}

void simplify(Program &program) { simplify(program, {}); }

void tidy(Program &program) {
  program.nest.body = Simplifier(program, {}).visit(program.nest.body);
  structure::removeDeadCode(program.nest.body);
}

} // namespace warpsmith::rewrite
