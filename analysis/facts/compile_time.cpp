#include "analysis/facts/compile_time.h"

#include "analysis/facts/constancy.h"
#include "analysis/ir/walk.h"

#include <algorithm>
#include <cmath>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Regex.h>

namespace warpsmith::facts {
namespace {

using namespace ir;

enum class Folding : uint8_t {
  /// Correctly rounded, so that it does not matter.
  Harmless,
  /// It is folded only if its arguments are constants before loops are unrolled.
  Early,
  /// It has an approximate instruction, which the compiler or the assembler folds whenever it can.
  Late,
};

Folding foldingOf(const Node &node, bool approximates) {
  static const llvm::Regex kEarly("^((sin|cos)(pi)?f?|paired_.*|log(2|10)?f?|log1pf|exp(10)?f?|exp2|pow|rsqrt)$"),
      kLate("^(__)?(a?(sin|cos|tan)|exp|log[^b]|pow|erf|r?cbrt|rsqrt|r?hypot|r?norm|[lt]gamma|[jy][01n]f?$|cyl_|"
            "fdividef)");
  if (!isFloat(node.type) || !node.code.empty()) return Folding::Harmless;
  const bool isApproximate = approximates && node.type == Type::F32;
  if (node.op == Op::Div || node.name == "sqrtf") return isApproximate ? Folding::Late : Folding::Harmless;
  if (kEarly.match(node.name)) return isApproximate ? Folding::Late : Folding::Early;
  return kLate.match(node.name) ? Folding::Late : Folding::Harmless;
}

bool hasInexactCall(const Block &body, bool approximates) {
  return anyNode(body, [&](const Expr &node) {
    return (node->op == Op::Call || node->op == Op::Div) && foldingOf(*node, approximates) != Folding::Harmless;
  });
}

/// Such a power is exact, whoever computes it.
bool isPowerOfTwo(const Node &node, std::span<const Constancy> operands) {
  const Expr &exponent = node.operands.back();
  if (exponent->op != Op::Cast || !isInteger(exponent->operands[0]->type)) return false;
  int unused = 0;
  return node.name == "exp2f" || (node.name.ends_with("powf") && operands[0].stage == Stage::Literal &&
                                  std::frexp(operands[0].value.asDouble(), &unused) == 0.5);
}

/// The front end rounds a quotient once. One that is left to the assembler becomes a product with a reciprocal.
bool dependsOnWhoDivides(const Node &node, std::span<const Constancy> operands) {
  if (node.op != Op::Div || node.isConstantInSource || operands[0].stage != Stage::Literal ||
      operands[1].stage != Stage::Literal)
    return false;
  const auto dividend = static_cast<float>(operands[0].value.asDouble()),
             divisor = static_cast<float>(operands[1].value.asDouble());
  return dividend / divisor != dividend * (1 / divisor);
}

/// The operands that have to stay unknown, or nothing if that cannot be told.
std::optional<uint8_t> unknownOperands(const Node &node, Folding folding, std::span<const Constancy> operands) {
  const Stage unknown = folding == Folding::Early ? Stage::Unrolled : Stage::RunTime;
  // The reciprocal of a divisor, and the logarithm of a base, are folded whatever the other operand is.
  const bool divides = node.op == Op::Div || node.name.ends_with("fdividef");
  const Stage lead = operands[divides ? 1 : 0].stage;
  if (dependsOnWhoDivides(node, operands)) return std::nullopt;
  // nvcc takes 1 / sqrtf(x) for one instruction. The root's own mark keeps it unknown.
  if (divides && lead >= unknown && operands[1].mayBeRoot) return operands[0].stage >= unknown ? 1 : 0;
  if (divides && lead >= unknown) return 1 << 1;
  if ((divides || node.name.ends_with("powf")) && lead > Stage::Function && lead < unknown) return std::nullopt;
  uint8_t marks = 0;
  for (size_t i = 0; i < operands.size(); ++i) marks |= operands[i].stage >= unknown ? 1 << i : 0;
  const bool isFolded = std::ranges::max(operands, {}, &Constancy::stage).stage <= Stage::Function;
  return marks != 0 || isFolded ? std::optional(marks) : std::nullopt;
}

} // namespace

std::optional<Reason> markRunTimeOperands(Block &body, bool approximates) {
  std::optional<Reason> doubt;
  if (!hasInexactCall(body, approximates)) return doubt;
  rewriteByConstancy(body, [&](const Expr &node, std::span<const Constancy> operands, const Location &where) {
    const Folding folding = foldingOf(*node, approximates);
    if (folding == Folding::Harmless) return node;
    const std::optional<uint8_t> unknown = unknownOperands(*node, folding, operands);
    if (!unknown && !doubt && !isPowerOfTwo(*node, operands))
      doubt = Reason{"nvcc may or may not work out " + (node->op == Op::Div ? "a division" : node->name) +
                         " while it compiles, which gives other bits than the GPU does",
                     where};
    return withRunTimeOperands(node, unknown.value_or(0));
  });
  return doubt;
}

void foldConstantArguments(Block &body) {
  rewriteByConstancy(body, [](const Expr &node, std::span<const Constancy> operands, const Location &) {
    std::vector<Expr> folded = node->operands;
    for (size_t i = 0; i < folded.size(); ++i)
      if (operands[i].stage == Stage::Literal && isFloat(folded[i]->type)) folded[i] = constant(operands[i].value);
    return withOperands(node, std::move(folded));
  });
}

void hideNewConstants(Block &body) {
  if (!anyNode(body, [](const Expr &node) { return node->runTimeOperands != 0; })) return;
  rewriteByConstancy(body, [](const Expr &node, std::span<const Constancy> operands, const Location &) {
    std::vector<Expr> hidden = node->operands;
    for (size_t i = 0; i < hidden.size(); ++i) {
      const bool mayInvertRoot = i == 1 && operands[1].mayBeRoot && operands[0].stage != Stage::RunTime;
      if ((node->runTimeOperands >> i & 1) != 0 && (operands[i].stage != Stage::RunTime || mayInvertRoot))
        hidden[i] = call(hidden[i]->type, kAtRunTime, {hidden[i]});
    }
    return withOperands(node, std::move(hidden));
  });
}

void forgetRunTimeOperands(Block &body) {
  transform(body, [](const Expr &node) { return withRunTimeOperands(node, 0); });
}

} // namespace warpsmith::facts
