#include "rewriters/passes/induction.h"

#include "analysis/ir/walk.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// What the statement adds to its variable, if that is the variable's only change and the same on every trip.
Expr incrementOf(const Stmt &stmt, const For &loop) {
  const auto *assign = stmt.as<Assign>();
  if (!assign || !isInteger(assign->variable->type)) return nullptr;
  const Expr &value = assign->value, self = ir::ref(assign->variable);
  Expr amount;
  if (value->op == Op::Add && same(value->operands[1], self)) amount = value->operands[0];
  if (value->op == Op::Add && same(value->operands[0], self)) amount = value->operands[1];
  if (value->op == Op::Sub && same(value->operands[0], self)) amount = unary(Op::Neg, value->operands[1]);
  if (!amount || hasLoad(amount)) return nullptr;

  VarSet varying = changedIn(loop.body);
  varying.insert(loop.counter);
  int changes = 0;
  forEachStmt(loop.body, [&](const Stmt &other) {
    if (const Var declared = declaredBy(other)) varying.insert(declared);
    if (declaredBy(other) == assign->variable ||
        (other.as<Assign>() && other.as<Assign>()->variable == assign->variable))
      ++changes;
  });
  return changes == 1 && !mentions(amount, varying) ? amount : nullptr;
}

/// Returns the assignment that gives the variable its value after the loop.
std::optional<Stmt> removeOne(For &loop) {
  const auto step = integerValue(loop.step);
  if (!step || *step < 1) return std::nullopt;
  for (size_t at = 0; at < loop.body.size(); ++at) {
    const Expr amount = incrementOf(loop.body[at], loop);
    if (!amount) continue;
    const Var variable = loop.body[at].as<Assign>()->variable;
    const Type type = loop.counter->type;
    const auto after = [&](const Expr &trips) {
      return binary(Op::Add, ir::ref(variable), binary(Op::Mul, cast(variable->type, trips), amount));
    };
    const Expr done = binary(Op::Div, binary(Op::Sub, ir::ref(loop.counter), loop.begin), loop.step);
    const Expr span = binary(Op::Sub, binary(Op::Max, loop.end, loop.begin), loop.begin);
    const Expr trips = binary(Op::Div, binary(Op::Add, span, integer(type, *step - 1)), loop.step);

    // Inside, the variable now keeps the value that it had on entry.
    const Var current = makeVariable(*variable);
    const Location location = loop.body[at].location;
    rename(loop.body, {{variable, current}});
    loop.body.insert(loop.body.begin(), Stmt{Declare{current, after(done)}, location});
    return Stmt{Assign{variable, after(trips)}, location};
  }
  return std::nullopt;
}

} // namespace

bool removeInductions(Block &body) {
  bool changed = false;
  editEachBlock(body, [&](Block &block) {
    for (size_t at = 0; at < block.size(); ++at) {
      while (auto *loop = block[at].as<For>()) {
        std::optional<Stmt> final = removeOne(*loop);
        if (!final) break;
        block.insert(block.begin() + static_cast<ptrdiff_t>(at) + 1, std::move(*final));
        changed = true;
      }
    }
  });
  return changed;
}

} // namespace warpsmith::rewrite
