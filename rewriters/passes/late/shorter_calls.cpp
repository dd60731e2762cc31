#include "rewriters/passes/late/shorter_calls.h"

#include "rewriters/analyses/data_flow.h"

#include <cmath>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr double kLargestExponent = 1024;

class Shortener {
public:
  explicit Shortener(Program &program) : program_(program), formulas_(program.nest.body) {}

  Expr operator()(const Expr &node) const {
    if (const Expr power = asWholePower(node)) {
      program_.log.note(Rewrite::Strength, "whole power");
      return power;
    }
    const Expr byte = asSaturation(node);
    if (byte) program_.log.note(Rewrite::Strength, "saturation");
    return byte ? cast(node->type, byte) : node;
  }

private:
  /// Only the base may be unknown to the compiler, which would otherwise work out other bits.
  Expr asWholePower(const Expr &node) const {
    if (node->name != "powf" || node->runTimeOperands != 1 || !program_.original->dividesExactly) return nullptr;
    const double exponent = constantOf(formulas_.spelledOut(node->operands[1])).value_or(0);
    if (exponent < 2 || exponent > kLargestExponent || exponent != std::floor(exponent)) return nullptr;
    return withRunTimeOperands(call(Type::F32, kWholePower, {node->operands[0], floatConstant(exponent)}), 1);
  }

  /// What a minimum or maximum of ints or floats compares with this limit.
  Expr limitedBy(Op op, double limit, const Expr &value) const {
    const Expr node = formulas_.behind(value);
    if (node->op != op && node->name != (op == Op::Min ? "fminf" : "fmaxf")) return nullptr;
    for (const size_t side : {0, 1})
      if (constantOf(formulas_.spelledOut(node->operands[side])) == limit) return node->operands[1 - side];
    return nullptr;
  }

  /// The float that an int is the whole part of.
  Expr truncatedIn(const Expr &value) const {
    const Expr node = formulas_.behind(value);
    return node->op == Op::Cast && node->type == Type::I32 && node->operands[0]->type == Type::F32 ? node->operands[0]
                                                                                                   : nullptr;
  }

  Expr asSaturation(const Expr &node) const {
    const bool truncates = node->op == Op::Cast && node->operands[0]->type == Type::F32;
    if (!isInteger(node->type) || node->type == Type::I8 || node->op == Op::Variable) return nullptr;
    const Expr &clamped = truncates ? node->operands[0] : node;
    const auto saturated = [](const Expr &value) { return value ? call(Type::U8, kSaturate, {value}) : nullptr; };
    if (const Expr raised = limitedBy(Op::Min, UINT8_MAX, clamped)) {
      const Expr value = limitedBy(Op::Max, 0, raised);
      return saturated(!value || value->type == Type::F32 ? value : truncatedIn(value));
    }
    const Expr lowered = limitedBy(Op::Max, 0, clamped);
    const Expr value = lowered ? limitedBy(Op::Min, UINT8_MAX, lowered) : nullptr;
    if (!value) return nullptr;
    // In this order a NaN becomes the upper limit, where the conversion would give 0.
    return saturated(value->type == Type::F32 ? lowered : truncatedIn(value));
  }

  Program &program_;
  Formulas formulas_;
};

} // namespace

void shortenCalls(Program &program) { transform(program.nest.body, Shortener(program)); }

} // namespace warpsmith::rewrite
