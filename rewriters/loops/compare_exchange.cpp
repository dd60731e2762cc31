// Code that only copies two values and compares them with each other is known from its three possible orders.
#include "rewriters/loops/compare_exchange.h"

#include "analysis/facts/facts.h"
#include "analysis/ir/algebra.h"
#include "analysis/ir/evaluate.h"
#include "analysis/ir/walk.h"
#include "analysis/structure/arithmetic.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

class OrderTrial {
public:
  /// `test` is the one test of other things, once any trial has met it.
  OrderTrial(const facts::Facts &known, Expr &test, bool holds) : known_(known), test_(test), holds_(holds) {}

  /// The copies of the two values, and the Bools.
  VarMap<int64_t> values;
  bool hasMetTest = false;

  bool run(const Block &block) {
    for (const Stmt &stmt : block) {
      const Var target = stmt.as<Declare>() || stmt.as<Assign>() ? setBy(stmt) : nullptr;
      const std::vector<Expr> read = expressionsOf(stmt);
      if (read.size() != 1 || (!target && !stmt.as<If>())) return false;
      if (stmt.as<Declare>() && known_.isStable(ir::ref(target)) && known_.isStable(known_.expand(read[0]))) continue;
      const std::optional<int64_t> value = valueOf(read[0]);
      if (!value) return false;
      if (target) values[target] = *value;
      if (!target && !run(*value != 0 ? stmt.as<If>()->then : stmt.as<If>()->otherwise)) return false;
    }
    return true;
  }

private:
  std::optional<int64_t> valueOf(const Expr &node) {
    if (node->op == Op::Variable && values.contains(node->variable)) return values.at(node->variable);
    const bool isBool = node->type == Type::Bool;
    if (const Expr whole = known_.expand(node); known_.isStable(whole)) return isBool ? outcomeOf(whole) : std::nullopt;
    const std::optional<int64_t> first = node->operands.empty() ? std::nullopt : valueOf(node->operands[0]);
    if (!first) return std::nullopt;
    if (node->op == Op::Select) return valueOf(node->operands[*first != 0 ? 1 : 2]);
    if (isLazy(node)) return (*first != 0) == (node->op == Op::LogicalAnd) ? valueOf(node->operands[1]) : first;
    if (node->op == Op::Not) return *first == 0;
    // As an int, a narrow integer keeps its place in the order.
    const Type from = node->operands[0]->type;
    if (node->op == Op::Cast)
      return node->type == Type::I32 && isInteger(from) && sizeOf(from) < 4 ? first : std::nullopt;
    const std::optional<int64_t> second = isComparison(node->op) ? valueOf(node->operands[1]) : std::nullopt;
    return second ? std::optional(fold(*node, std::array{Scalar{from, *first}, Scalar{from, *second}})->bits)
                  : std::nullopt;
  }

  std::optional<int64_t> outcomeOf(const Expr &condition) {
    if (condition->op == Op::Constant) return condition->value.bits;
    if (condition->op == Op::Not) {
      const std::optional<int64_t> inner = outcomeOf(condition->operands[0]);
      return inner ? std::optional<int64_t>(*inner == 0) : std::nullopt;
    }
    if (!test_) test_ = condition;
    hasMetTest = true;
    if (same(condition, test_) || same(condition, negate(test_))) return same(condition, test_) == holds_;
    return std::nullopt;
  }

  const facts::Facts &known_;
  Expr &test_;
  bool holds_;
};

} // namespace

void simplifyCompareExchange(Block &body, const std::array<Var, 2> &values) {
  const Type type = values[0]->type, wide = structure::promoted(type);
  if (!isInteger(type)) return;
  Block watched = body;
  for (const Var &value : values) watched.push_back(Stmt{Assign{value, ir::ref(value)}});
  const facts::Facts known(watched, {});
  Expr test;
  bool isAlwaysTested = true;
  std::array<std::set<bool>, 2> rises;
  for (const bool holds : {false, true}) {
    for (const auto &[first, second] : {std::pair(1, 2), {2, 1}, {1, 1}}) {
      OrderTrial trial(known, test, holds);
      trial.values = {{values[0], first}, {values[1], second}};
      if (!trial.run(body)) return;
      isAlwaysTested &= trial.hasMetTest;
      const int64_t lower = trial.values.at(values[0]), upper = trial.values.at(values[1]);
      if (lower + upper != first + second) return;
      if (first != second) rises.at(holds ? 1 : 0).insert(lower < upper);
    }
  }
  if ((test && !isAlwaysTested) || rises[0].size() != 1 || rises[1].size() != 1) return;
  const Expr isRising = rises[0] == rises[1]      ? boolean(rises[0].contains(true))
                        : rises[1].contains(true) ? test
                                                  : negate(test);
  const Var swaps = makeLocal("swaps", Type::Bool), kept = makeLocal("kept", type);
  const Expr one = ir::ref(values[0]), other = ir::ref(values[1]);
  body = {Stmt{Declare{swaps, eq(cast(Type::I32, gt(cast(wide, one), cast(wide, other))), cast(Type::I32, isRising))}},
          Stmt{Declare{kept, one}}, Stmt{Assign{values[0], select(ir::ref(swaps), other, one)}},
          Stmt{Assign{values[1], select(ir::ref(swaps), ir::ref(kept), other)}}};
}

} // namespace warpsmith::rewrite
