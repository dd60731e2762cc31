#include "rewriters/passes/scalar/intrinsics.h"

#include "rewriters/analyses/data_flow.h"
#include "rewriters/passes/scalar/name_values.h"
#include "support/text.h"

#include <algorithm>
#include <cmath>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int kLargestPower = 8;
/// The error of __sinf grows with its argument, and reaches a few millionths here.
constexpr double kLargestAngle = 32;
/// __powf's relative error is about the exponent times 2^-22.
constexpr double kLargestExponent = 16;

Expr magnitudeOf(const Expr &value) { return call(Type::F32, "fabsf", {value}); }
Expr times(const Expr &a, const Expr &b) { return a * b; }

Expr raised(const Expr &base, int power) {
  if (power == 1) return base;
  const Expr root = raised(base, power / 2);
  return power % 2 == 0 ? times(root, root) : times(times(root, root), base);
}

/// Names the arguments of roots and exponentials, so that a later use can have them as they were.
void nameArguments(Block &block) {
  Block result;
  for (Stmt &stmt : block) {
    auto *declare = stmt.as<Declare>();
    if (declare && declare->value && (declare->value->name == "sqrtf" || declare->value->name == "expf")) {
      const Var argument =
          makeLocal(declare->variable->name + (declare->value->name == "expf" ? "_exponent" : "_squared"), Type::F32);
      result.push_back(Stmt{Declare{argument, declare->value->operands[0]}, stmt.location});
      declare->value = withOperands(declare->value, {ir::ref(argument)});
    }
    result.push_back(std::move(stmt));
  }
  block = std::move(result);
}

class Approximator {
public:
  explicit Approximator(Program &program)
      : program_(program), formulas_(program.nest.body), signs_(program.nest.body) {}

  bool changedAny = false;

  Expr visit(const Expr &node, const Location &where) {
    where_ = where;
    Expr result;
    if (node->op == Op::Call) result = approximateCall(node);
    if (node->op == Op::Div && node->type == Type::F32)
      result = approximateQuotient(node->operands[0], node->operands[1]);
    if (isMultiply(node) || node->op == Op::Fma) result = mergeExponentials(node);
    return result ? result : withDataOperands(node, [&](const Expr &operand) { return visit(operand, where); });
  }

private:
  Expr visit(const Expr &node) { return visit(node, Location(where_)); }
  bool allows(const std::string &what, Rewrite rewrite = Rewrite::Intrinsics) {
    const bool allowed = program_.approximates(rewrite, what, where_);
    changedAny |= allowed;
    return allowed;
  }

  Expr approximateCall(const Expr &node) {
    static const std::set<std::string> kEverywhere{"expf", "exp10f", "logf", "log2f", "log10f"};
    const bool isPaired = node->type == Type::F32 && isPairedCall(*node);
    const std::string name = !isPaired ? node->name : node->name == kPairedSine ? "sinf" : "cosf";
    if (name == "pow" || name == "powf") return approximatePower(node);
    const bool isCircular = name == "sinf" || name == "cosf";
    if ((!isCircular && !kEverywhere.contains(name)) || !allows(name)) return nullptr;
    const Expr x = visit(node->operands[0]), quick = call(Type::F32, "__" + name, {x});
    return isCircular ? select(lt(magnitudeOf(x), floatConstant(kLargestAngle)), quick, withOperands(node, {x}))
                      : quick;
  }

  Expr approximatePower(const Expr &node) {
    const double power = constantOf(node->operands[1]).value_or(0.5);
    if (power == std::trunc(power) && power != 0 && std::abs(power) <= kLargestPower) {
      if (!allows(concat(node->name, "(x, ", power, ")"))) return nullptr;
      const Expr product = raised(visit(node->operands[0]), static_cast<int>(std::abs(power)));
      return power > 0 ? product : constant(Scalar::ofFloat(node->type, 1)) / product;
    }
    if (node->type != Type::F32 || !allows("powf")) return nullptr;
    // It goes through the logarithm, so a base that is negative, zero or infinite can give NaN where powf does not.
    const Expr x = visit(node->operands[0]), y = visit(node->operands[1]);
    const Expr isRegular = both(both(gt(x, floatConstant(0)), lt(x, floatConstant(0x1p126))),
                                le(magnitudeOf(y), floatConstant(kLargestExponent)));
    return select(isRegular, call(Type::F32, "__powf", {x, y}), withOperands(node, {x, y}));
  }

  void collectFactors(const Expr &expr, std::vector<Expr> &factors) const {
    const Expr value = formulas_.behind(expr);
    if (!isMultiply(value)) return factors.push_back(value);
    for (const Expr &operand : value->operands) collectFactors(operand, factors);
  }

  Expr approximateQuotient(const Expr &dividend, const Expr &divisor) {
    std::vector<Expr> factors;
    collectFactors(divisor, factors);
    if (std::ranges::all_of(factors, [](const Expr &factor) { return factor->name == "sqrtf"; }) &&
        allows("1 / sqrtf")) {
      Expr inverse;
      for (const Expr &factor : factors) {
        const Expr root = call(Type::F32, "rsqrtf", {visit(factor->operands[0])});
        inverse = inverse ? times(inverse, root) : root;
      }
      return constantOf(dividend) == 1 ? inverse : times(visit(dividend), inverse);
    }
    if (const auto value = constantOf(divisor)) {
      int exponent = 0;
      const bool isExactAnyway = std::abs(std::frexp(*value, &exponent)) == 0.5;
      const auto inverse = static_cast<float>(1 / *value);
      return !isExactAnyway && std::isnormal(inverse) && allows("reciprocal", Rewrite::Strength)
                 ? times(visit(dividend), floatConstant(inverse))
                 : nullptr;
    }
    // Scaling both sides keeps the divisor where its reciprocal is a normal number.
    if (inputsOf(formulas_.spelledOut(divisor)).empty() && allows("reciprocal", Rewrite::Strength)) {
      const Expr scale =
          select(lt(magnitudeOf(divisor), floatConstant(0x1p-126)), floatConstant(0x1p24), floatConstant(1));
      return times(times(visit(dividend), scale), floatConstant(1) / times(divisor, scale));
    }
    if (!allows("division")) return nullptr;
    const Expr by = visit(divisor),
               scale = select(gt(magnitudeOf(by), floatConstant(0x1p126)), floatConstant(0.25), floatConstant(1));
    return call(Type::F32, "__fdividef", {times(visit(dividend), scale), times(by, scale)});
  }

  /// Only where neither can overflow, which the other might make up for.
  Expr mergeExponentials(const Expr &node) {
    const Expr a = formulas_.behind(node->operands[0]), b = formulas_.behind(node->operands[1]);
    const auto decays = [&](const Expr &factor) {
      return factor->name == "expf" && signs_.of(factor->operands[0]) < 0;
    };
    if (!decays(a) || !decays(b) || !allows("expf * expf")) return nullptr;
    const Expr merged = call(Type::F32, "__expf", {visit(a->operands[0]) + visit(b->operands[0])});
    return node->op == Op::Fma ? merged + visit(node->operands[2]) : merged;
  }

  Program &program_;
  Formulas formulas_;
  Signs signs_;
  Location where_;
};

} // namespace

void useIntrinsics(Program &program) {
  Program approximate = program;
  nameValues(approximate.nest.body);
  editEachBlock(approximate.nest.body, nameArguments);
  Approximator approximator(approximate);
  rewriteData(approximate.nest.body,
              [&](const Expr &expr, const Location &where) { return approximator.visit(expr, where); });
  if (!approximator.changedAny) approximate.nest.body = std::move(program.nest.body);
  program = std::move(approximate);
  if (program.schedule.has(Rewrite::Intrinsics))
    program.log.decline(Rewrite::Intrinsics, "no maths function or division has a quicker form");
}

} // namespace warpsmith::rewrite
