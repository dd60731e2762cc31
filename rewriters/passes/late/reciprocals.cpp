#include "rewriters/passes/late/reciprocals.h"

#include "rewriters/analyses/data_flow.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr double kLargestFloatDivisor = 0x1p30;
/// With such a divisor, the remainder underflows only where both the true and the computed quotient are below this.
constexpr double kLargestWrongQuotient = 0x1p-59;
/// An exponential of anything smaller is 1.
constexpr double kNegligibleExponent = 0x1p-30;
/// Adding less than this share of a float leaves it as it is.
constexpr double kNegligibleShare = 0x1p-27;

/// Without sums, the host's value differs from the device's by rounding at most.
bool isProductOfArguments(const Expr &value) {
  return !anyNode(value, [](const Expr &node) {
    if (node->op == Op::Variable) return node->variable->storage != Storage::Parameter;
    if (node->op == Op::Add || node->op == Op::Sub) return isFloat(node->type);
    if (node->op == Op::Cast) return !isFloat(node->type) && isFloat(node->operands[0]->type);
    return node->op != Op::Constant && node->op != Op::Neg && !isMultiply(node);
  });
}

/// A value's *slack* is a magnitude below which it may be exchanged for any other such value, with no effect.
class Divider {
public:
  explicit Divider(Program &program)
      : program_(program), formulas_(program.nest.body), signs_(program.nest.body),
        assigned_(changedIn(program.nest.body)) {
    sumsAreRounded_ = program.original->roundsSums || !anyNode(program.nest.body, [](const Expr &node) {
                        return node->op == Op::Mul && isFloat(node->type);
                      });
  }

  /// Backwards, so that all uses of a variable are seen before its declaration.
  void visit(Block &block, bool repeats) {
    for (Stmt &stmt : block | std::views::reverse) {
      for (Block *inner : blocksOf(stmt)) visit(*inner, repeats || !stmt.as<If>());
      const Var named = stmt.as<Declare>() ? declaredBy(stmt) : nullptr;
      const double slack = named && !assigned_.contains(named) && slack_.contains(named) ? slack_.at(named) : 0;
      where_ = stmt.location;
      repeats_ = repeats;
      for (Expr *slot : expressionsOf(stmt)) *slot = visit(*slot, slack);
    }
  }

private:
  Expr visit(const Expr &node, double slack) {
    if (node->op == Op::Variable) {
      double &least = slack_.try_emplace(node->variable, slack).first->second;
      least = std::min(least, slack);
    }
    std::vector<Expr> operands = node->operands;
    for (size_t i = 0; i < operands.size(); ++i)
      operands[i] = visit(operands[i], operands[i]->type == Type::F32 ? slackOfOperand(node, i, slack) : 0);
    const char *helper = node->op == Op::Div && node->type == Type::F32 ? helperFor(node, slack) : nullptr;
    return helper ? call(Type::F32, helper, std::move(operands)) : withOperands(node, std::move(operands));
  }

  double slackOfOperand(const Expr &node, size_t operand, double slack) const {
    static const std::set<std::string> kExponentials{"expf", "exp2f", "__expf"};
    if (node->op == Op::Call && kExponentials.contains(node->name)) return kNegligibleExponent;
    if (node->op == Op::Cast && isInteger(node->type)) return 1;
    if (node->op == Op::Neg || node->name == "fabsf") return slack;
    // Beside a product that is fused into the sum, a tiny term can break a tie.
    if (node->op == Op::Add || node->op == Op::Sub) return sumsAreRounded_ ? slack * kNegligibleShare : 0;
    const auto factor = isMultiply(node) ? constantOf(node->operands[1 - operand]) : std::nullopt;
    return factor && std::isfinite(*factor) ? slack / std::max(2 * std::abs(*factor), 1.0) : 0;
  }

  bool isWholeNumber(const Expr &value) const {
    if (value->op == Op::Neg) return isWholeNumber(value->operands[0]);
    if (value->op == Op::Variable) return wholeNumbers_.contains(value->variable);
    return value->op == Op::Cast && !isFloat(value->operands[0]->type);
  }

  /// The function that may take the division's place, or null.
  const char *helperFor(const Expr &division, double slack) {
    const Expr &dividend = division->operands[0], divisor = formulas_.spelledOut(division->operands[1]);
    if (!isProductOfArguments(divisor) || inputsOf(formulas_.spelledOut(dividend)).empty()) return nullptr;
    const auto fixed = constantOf(divisor);
    int exponent = 0;
    // The compiler multiplies by a power of two's reciprocal itself, and one used once saves nothing.
    if (fixed ? std::frexp(*fixed, &exponent) == 0.5 : !repeats_) return nullptr;
    const bool isWhole = isWholeNumber(dividend);
    if (!isWhole && slack < kLargestWrongQuotient) return decline("a tiny dividend would give other bits");
    if (!program_.original->dividesExactly) return decline("the flags ask for approximate division or flush denormals");
    const Expr onHost = transform(divisor, [](const Expr &node) {
      return node->op == Op::RoundedMul ? node->operands[0] * node->operands[1] : node;
    });
    const Expr isModerate =
        both(ge(onHost, floatConstant(1 / kLargestFloatDivisor)), le(onHost, floatConstant(kLargestFloatDivisor)));
    if (fixed ? evaluate(isModerate, program_.plan.sample)->bits == 0
              : !program_.plan.require(isModerate, "a divisor is positive and of moderate size"))
      return decline("the divisor is not between 2^-30 and 2^30");
    program_.log.note(Rewrite::Strength, "corrected reciprocal");
    return isWhole ? kDivideWhole : signs_.of(dividend) < 0 ? kDivideNegative : kDivideAny;
  }

  const char *decline(const std::string &reason) {
    program_.log.decline(Rewrite::Strength, "a float division stays: " + reason, where_);
    return nullptr;
  }

  /// Floats that are declared as an integer's value, and keep it.
  VarSet findWholeNumbers() const {
    VarSet found;
    forEachStmt(program_.nest.body, [&](const Stmt &stmt) {
      const auto *declare = stmt.as<Declare>();
      if (declare && declare->value && declare->value->op == Op::Cast && !isFloat(declare->value->operands[0]->type) &&
          !assigned_.contains(declare->variable))
        found.insert(declare->variable);
    });
    return found;
  }

  Program &program_;
  Formulas formulas_;
  Signs signs_;
  VarSet assigned_, wholeNumbers_ = findWholeNumbers();
  VarMap<double> slack_;
  bool sumsAreRounded_ = false;
  /// Of the statement in hand.
  Location where_;
  bool repeats_ = false;
};

} // namespace

void divideByReciprocals(Program &program) { Divider(program).visit(program.nest.body, false); }

} // namespace warpsmith::rewrite
