#include "rewriters/passes/nest/guards.h"

#include "rewriters/core/simplify_expr.h"
#include "rewriters/passes/scalar/simplify.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Truncation errs only below zero, where no index lies.
Polynomial divided(const Polynomial &numerator, const Polynomial &divisor) {
  if (const Polynomial exact = numerator.quotient(divisor); exact * divisor == numerator) return exact;
  if (numerator.asConstant() && divisor.asConstant()) return *numerator.asConstant() / *divisor.asConstant();
  return Polynomial::of(hostExpr(numerator) / hostExpr(divisor));
}

bool isVisibleOutside(const Stmt &stmt) {
  const Expr target = targetOf(stmt);
  return stmt.as<Effect>() || (target && target->variable->storage != Storage::Private);
}

/// Returns whether the test is exactly a bound of one axis, which it then adds.
bool absorbTest(Program &program, const Facts &known, const Expr &test) {
  const auto slack = slackOf(test, known);
  if (!slack) return false;
  for (Axis &axis : program.nest.axes) {
    const Expr index = ir::ref(axis.index);
    const auto slope = slack->coefficientOf(index).value_or(0).asConstant();
    const Polynomial rest = slack->replaced(index, 0);
    if (slope.value_or(0) == 0 || !Facts::isUniform(rest) || !program.plan.onSample(rest)) continue;
    solveForAxis(*slope, rest, *slope > 0).addTo(axis.domain);
    return true;
  }
  return false;
}

/// Returns what is left of the condition.
Expr absorbConjuncts(Program &program, const Facts &known, const Expr &condition) {
  if (condition->op == Op::LogicalAnd) {
    Expr left = absorbConjuncts(program, known, condition->operands[0]);
    return both(std::move(left), absorbConjuncts(program, known, condition->operands[1]));
  }
  if (condition->op == Op::Variable || condition->op == Op::Not) {
    const Expr spelledOut =
        condition->op == Op::Not ? negate(known.expand(condition->operands[0])) : known.expand(condition);
    if (spelledOut->op == Op::LogicalAnd || isComparison(spelledOut->op))
      return absorbConjuncts(program, known, spelledOut);
  }
  const bool absorbed = known.assuming(program.plan.requiring(known, "indices do not wrap around"),
                                       [&] { return absorbTest(program, known, condition); });
  return absorbed ? boolean(true) : condition;
}

} // namespace

AxisBound solveForAxis(const Polynomial &slope, const Polynomial &rest, bool rising) {
  if (rising) return {divided(slope - 1 - rest, slope), false};
  return {divided(rest - slope, -slope), true};
}

bool absorbGuards(Program &program) {
  for (bool absorbing = true; absorbing && !program.nest.body.empty();) {
    If *guard = program.nest.body.back().as<If>();
    const Block before(program.nest.body.begin(), program.nest.body.end() - 1);
    if (!guard || !guard->otherwise.empty() || anyStmt(before, isVisibleOutside)) break;
    const Expr left = absorbConjuncts(program, program.facts(), guard->condition);
    absorbing = !same(left, guard->condition);
    guard->condition = left;
    simplify(program);
  }
  for (Axis &axis : program.nest.axes) {
    if (!program.plan.settle(axis.domain, axis.index->name)) return false;
    axis.interior = axis.domain;
  }
  simplify(program);
  return true;
}

} // namespace warpsmith::rewrite
