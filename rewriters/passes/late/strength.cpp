#include "rewriters/passes/late/strength.h"

#include "analysis/structure/shared_angles.h"
#include "rewriters/analyses/data_flow.h"
#include "rewriters/analyses/small_sums.h"
#include "support/text.h"

#include <bit>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// For n below 2^32 and d below this, n / d is (n * (2^62 / d + 1)) >> 62.
constexpr int64_t kLargestDivisor = (1 << 30) - 1;
/// Up to this, (n + 0.5) / d is further from a whole number than an approximate division's error.
constexpr int64_t kLargestFloatDividend = 1 << 19;
/// In nodes.
constexpr int kLongestRepeated = 24;
constexpr const char *kSmallOperands = "divisors and sizes are small enough for cheaper arithmetic";

class StrengthReducer {
public:
  explicit StrengthReducer(Program &program) : program_(program), known_(program.facts()) {}

  void visit(Block &block) {
    Block result;
    for (Stmt &stmt : block) {
      for (Expr *slot : expressionsOf(stmt)) *slot = visit(*slot, stmt.as<While>() ? nullptr : &result);
      for (Block *inner : blocksOf(stmt)) visit(*inner);
      result.push_back(std::move(stmt));
    }
    block = std::move(result);
  }

private:
  /// `before` takes declarations. It is null where the node is not evaluated just once with its statement.
  Expr visit(const Expr &node, Block *before) {
    if (node->op == Op::Variable) return narrowed(node);
    // What follows from the arguments alone costs a thread little, since it is computed once.
    return Facts::isUniform(node) ? node : visitOperation(node, before);
  }

  Expr visitOperation(const Expr &node, Block *before) {
    std::vector<Expr> operands = node->operands;
    for (size_t i = 0; i < operands.size(); ++i)
      operands[i] = visit(operands[i], i > 0 && isLazy(node) ? nullptr : before);
    const bool divides =
        (node->op == Op::Div || node->op == Op::Rem) && isInteger(node->type) && !integerValue(operands[1]);
    if (!divides) return withOperands(node, std::move(operands));
    // A quotient repeats its dividend, so nested ones would grow exponentially.
    int size = 0;
    const bool isLong = anyNode(operands[0], [&](const Expr &) { return ++size > kLongestRepeated; });
    const Var named = isLong && before ? makeLocal("dividend", node->type) : nullptr;
    const Expr dividend = named ? ir::ref(named) : operands[0];
    const Expr quotient = isLong && !named ? nullptr : quotientOf(node, dividend, operands[1]);
    if (!quotient) return withOperands(node, std::move(operands));
    if (named) before->push_back(Stmt{Declare{named, operands[0]}});
    return node->op == Op::Div ? quotient : dividend - quotient * operands[1];
  }

  /// A 64-bit argument that fits 32 bits is spelled so, and the compiler then multiplies by it in one instruction.
  Expr narrowed(const Expr &node) {
    const Var &parameter = node->variable;
    if (parameter->storage != Storage::Parameter || parameter->argument < 0 || !isInteger(node->type) ||
        sizeOf(node->type) != 8 || !factors_.contains(parameter))
      return node;
    if (!program_.plan.require(le(cast(Type::U64, node), UINT32_MAX), kSmallOperands)) return node;
    program_.log.note(Rewrite::Strength, "32-bit " + parameter->name);
    return cast(node->type, cast(Type::U32, node));
  }

  /// `node` is the division as it was, which the facts are about.
  Expr quotientOf(const Expr &node, const Expr &dividend, const Expr &divisor) {
    const facts::Interval range = known_.rangeOf(node->operands[0]);
    const Expr invariant = known_.expand(node->operands[1]);
    if (Facts::isUniform(invariant) && (sizeOf(node->type) == 4 || range.fits(Type::U32)))
      if (Expr quotient = byMultiplier(dividend, known_.valueOf(invariant), range.low < 0)) return quotient;
    const facts::Interval by = known_.rangeOf(node->operands[1]);
    if (!range.within({0, kLargestFloatDividend}) || by.low < 0) return nullptr;
    const Expr middle = cast(Type::F32, dividend) + constant(Scalar::ofFloat(Type::F32, 0.5));
    program_.log.note(Rewrite::Strength, "small quotients");
    return cast(node->type, call(Type::F32, "__fdividef", {middle, cast(Type::F32, divisor)}));
  }

  Expr byMultiplier(const Expr &dividend, const Polynomial &divisor, bool mayBeNegative) {
    const int64_t value = program_.plan.onSample(divisor).value_or(0);
    if (value < 1 || value > kLargestDivisor) return nullptr;
    auto &[high, low] = multipliers_[hostExpr(divisor)];
    if (!high) {
      program_.plan.requireNonNegative(divisor - 1, kSmallOperands);
      program_.plan.requireNonNegative(kLargestDivisor - divisor, kSmallOperands);
      const std::vector<Expr> atoms = divisor.atoms();
      const std::string stem = atoms.size() == 1 && atoms[0]->variable ? atoms[0]->variable->name : "divisor";
      const Expr whole = (int64_t{1} << 62) / hostExpr(divisor);
      const Expr multiplier = ir::ref(program_.plan.name(stem + "_inverse", whole + 1));
      high = ir::ref(program_.plan.name(stem + "_inverse_high", multiplier >> 32));
      low = ir::ref(program_.plan.name(stem + "_inverse_low", cast(Type::I32, multiplier)));
      program_.log.note(Rewrite::Strength, "division by " + stem);
    }
    const Type type = dividend->type;
    const Expr bits = cast(Type::U32, dividend), isNegative = lt(dividend, 0);
    const auto signedLike = [&](const Expr &value) {
      return mayBeNegative ? select(isNegative, unary(Op::Neg, value), value) : value;
    };
    const Expr size = signedLike(bits);
    const Expr product = cast(Type::U64, size) * cast(Type::U64, cast(Type::U32, high)) +
                         cast(Type::U64, call(Type::U32, "__umulhi", {size, cast(Type::U32, low)}));
    return cast(type, signedLike(cast(Type::U32, product >> 30)));
  }

  /// The variables that multiply or divide something that varies.
  VarSet findFactors() const {
    VarSet factors;
    forEachNode(program_.nest.body, [&](const Expr &node) {
      if ((node->op != Op::Mul && node->op != Op::Div && node->op != Op::Rem) || Facts::isUniform(node)) return;
      for (const Expr &operand : node->operands)
        if (operand->op == Op::Variable) factors.insert(operand->variable);
    });
    return factors;
  }

  Program &program_;
  Facts known_;
  VarSet factors_ = findFactors();
  std::map<Expr, std::pair<Expr, Expr>, ByStructure> multipliers_;
};

/// `dividend / divisor` as the top byte of a product, or null if that could be wrong for a dividend up to `largest`.
Expr asTopByte(const Expr &dividend, int64_t largest, int64_t divisor) {
  constexpr int kShift = 24;
  if (divisor < 3 || divisor >> kShift != 0 || std::has_single_bit(static_cast<uint64_t>(divisor))) return nullptr;
  const int64_t inverse = (1 << kShift) / divisor + 1, excess = inverse * divisor - (1 << kShift);
  if (largest * inverse > UINT32_MAX || largest * excess >= 1 << kShift) return nullptr;
  const Expr product = cast(Type::U32, dividend) * inverse;
  return cast(dividend->type, product >> kShift);
}

} // namespace

void divideSmallSums(Program &program) {
  const Facts known = program.facts();
  VarMap<int64_t> largest;
  editEachBlock(program.nest.body, [&](Block &scope) {
    for (const SmallSum &sum : smallSumsOf(scope, known)) largest[sum.declaration->variable] = sum.largest;
  });
  if (largest.empty()) return;
  const ExprMap divide = [&](const Expr &node) {
    const bool isMean = node->op == Op::Div && node->operands[0]->op == Op::Variable &&
                        largest.contains(node->operands[0]->variable) && integerValue(node->operands[1]);
    if (!isMean) return withDataOperands(node, divide);
    const Expr &sum = node->operands[0];
    const Expr quotient = asTopByte(sum, largest.at(sum->variable), *integerValue(node->operands[1]));
    if (quotient) program.log.note(Rewrite::Strength, "mean of " + sum->variable->name);
    return quotient ? quotient : node;
  };
  rewriteData(program.nest.body, [&](const Expr &whole, const Location &) { return divide(whole); });
}

void pairSinesWithCosines(Program &program) {
  const auto countPaired = [&] {
    int count = 0;
    forEachNode(program.nest.body, [&](const Expr &node) { count += isPairedCall(*node) ? 1 : 0; });
    return count;
  };
  const int written = countPaired();
  structure::shareAngles(program.nest.body, false, [](const Expr &angle, Block &) {
    const auto paired = [&](const char *name) { return withRunTimeOperands(call(angle->type, name, {angle}), 1); };
    return std::array{paired(kPairedSine), paired(kPairedCosine)};
  });
  if (countPaired() > written) program.log.note(Rewrite::Strength, "sincos");
}

void reduceStrength(Program &program) {
  StrengthReducer(program).visit(program.nest.body);
  program.log.decline(Rewrite::Strength,
                      "no division is by an argument or of a small number, no index is scaled by a 64-bit argument, "
                      "and no angle has both its sine and its cosine taken");
}

} // namespace warpsmith::rewrite
