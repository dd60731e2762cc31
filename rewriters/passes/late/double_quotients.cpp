#include "rewriters/passes/late/double_quotients.h"

#include "rewriters/analyses/data_flow.h"

#include <cmath>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

bool isWidenedFloat(const Expr &value) { return value->op == Op::Cast && value->operands[0]->type == Type::F32; }

class QuotientSharer {
public:
  explicit QuotientSharer(const Block &body) : formulas_(body) {
    forEachNode(body, [&](const Expr &node) {
      if (isCandidate(node)) dividends_[node->operands[1]].insert(node->operands[0]);
      if (node->op == Op::Call && isCostly(node) && !calls_.insert(node).second) repeatedCalls_.insert(node);
    });
  }

  bool sharedAny = false;

  /// `perTrip` is what the innermost loop around the block changes or declares, if there is one.
  void visit(Block &block, const std::optional<VarSet> &perTrip) {
    for (Stmt &stmt : block) {
      for (Expr *slot : expressionsOf(stmt)) *slot = visit(*slot, perTrip, false);
      std::optional<VarSet> inside = perTrip;
      if (stmt.as<For>() || stmt.as<While>()) inside = setIn({stmt});
      for (Block *inner : blocksOf(stmt)) visit(*inner, inside);
    }
  }

private:
  /// The compiler has a shorter way to a reciprocal, and multiplies by that of a power of two.
  bool isCandidate(const Expr &node) const {
    if (node->op != Op::Div || node->type != Type::F64) return false;
    const std::optional<double> dividend = constantOf(formulas_.spelledOut(node->operands[0])),
                                divisor = constantOf(formulas_.spelledOut(node->operands[1]));
    int exponent = 0;
    return divisor ? !dividend && std::abs(std::frexp(*divisor, &exponent)) != 0.5
                   : std::abs(dividend.value_or(0)) != 1;
  }

  bool isShared(const Expr &divisor, const std::optional<VarSet> &perTrip) const {
    const Expr formula = formulas_.spelledOut(divisor);
    if (constantOf(formula)) return true;
    if (hasLoad(divisor)) return false;
    return (perTrip && !mentions(formula, *perTrip)) || dividends_.at(divisor).size() > 1;
  }

  Expr visit(const Expr &node, const std::optional<VarSet> &perTrip, bool isNarrowed) {
    // The compiler makes equal calls once, but would not see through the helper's branch that they are equal.
    if (asFusedCall(node) || repeatedCalls_.contains(node)) return node;
    std::vector<Expr> operands = node->operands;
    for (Expr &operand : operands) operand = visit(operand, perTrip, node->op == Op::Cast && node->type == Type::F32);
    // That may be done in floats.
    const bool isOfFloats = isNarrowed && !operands.empty() && isWidenedFloat(operands[0]);
    if (!isCandidate(node) || isOfFloats || !isShared(node->operands[1], perTrip))
      return withOperands(node, std::move(operands));
    sharedAny = true;
    return call(Type::F64, kDivideDoubles, std::move(operands));
  }

  Formulas formulas_;
  std::map<Expr, std::set<Expr, ByStructure>, ByStructure> dividends_;
  std::set<Expr, ByStructure> calls_, repeatedCalls_;
};

} // namespace

void shareDoubleReciprocals(Program &program) {
  QuotientSharer sharer(program.nest.body);
  sharer.visit(program.nest.body, std::nullopt);
  if (sharer.sharedAny) program.log.note(Rewrite::Strength, "shared reciprocal");
}

} // namespace warpsmith::rewrite
