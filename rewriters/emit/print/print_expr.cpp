#include "rewriters/emit/print/print_expr.h"

#include "analysis/ir/half.h"
#include "rewriters/emit/print/helpers.h"
#include "support/text.h"

#include <array>
#include <charconv>
#include <cmath>
#include <llvm/ADT/StringRef.h>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Hides where a value comes from; see the helper of that name.
constexpr const char *kAnew = "anew";

struct Operator {
  const char *symbol;
  Precedence precedence;
};

Operator operatorOf(Op op) {
  static const std::map<Op, Operator> kOperators{
      {Op::Add, {"+", kSum}},        {Op::Sub, {"-", kSum}},         {Op::Mul, {"*", kProduct}},
      {Op::Div, {"/", kProduct}},    {Op::Rem, {"%", kProduct}},     {Op::Shl, {"<<", kShift}},
      {Op::Shr, {">>", kShift}},     {Op::And, {"&", kBits}},        {Op::Or, {"|", kBits}},
      {Op::Xor, {"^", kBits}},       {Op::Lt, {"<", kComparison}},   {Op::Le, {"<=", kComparison}},
      {Op::Gt, {">", kComparison}},  {Op::Ge, {">=", kComparison}},  {Op::Eq, {"==", kComparison}},
      {Op::Ne, {"!=", kComparison}}, {Op::LogicalAnd, {"&&", kAnd}}, {Op::LogicalOr, {"||", kOr}},
      {Op::Neg, {"-", kPrefix}},     {Op::BitNot, {"~", kPrefix}},   {Op::Not, {"!", kPrefix}}};
  return kOperators.at(op);
}

std::string floatLiteral(Scalar value) {
  const bool single = value.type == Type::F32;
  const double number = value.asDouble();
  if (!std::isfinite(number))
    return single ? concat("__uint_as_float(0x", std::hex, value.bits, "u)")
                  : concat("__longlong_as_double((long long)0x", std::hex, value.bits, "ull)");
  std::array<char, 40> digits{};
  char *end = single ? std::to_chars(digits.begin(), digits.end(), static_cast<float>(number)).ptr
                     : std::to_chars(digits.begin(), digits.end(), number).ptr;
  std::string text(digits.data(), end);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return single ? text + "f" : text;
}

/// If `text` ends in bits that are about to become the narrow float that they were taken from, leaves just that.
bool cancelRoundTrip(std::string &text, const std::string &bits, const std::string &helpers) {
  for (auto type = Type::F16; type <= Type::E5M2x4; type = static_cast<Type>(static_cast<int>(type) + 1)) {
    const std::string closed = fromBits(type, "", helpers), open = closed.substr(0, closed.size() - 1) + bits;
    const std::string value = fromBits(type, bits, helpers);
    if (!text.ends_with(open) || value == open + ")") continue;
    text.replace(text.size() - open.size(), open.size(), value);
    return true;
  }
  return false;
}

bool isSmallInteger(const Expr &expr) {
  const auto value = integerValue(expr);
  return isInteger(expr->type) && value && *value <= INT32_MAX && *value >= (isSigned(expr->type) ? -INT32_MAX : 0);
}

/// The operand without a conversion that integer promotion makes anyway.
Expr promoted(const Expr &operand) {
  const bool isPromotion =
      operand->op == Op::Cast && operand->type == Type::I32 && sizeOf(operand->operands[0]->type) < 4;
  return isPromotion ? operand->operands[0] : operand;
}

/// Likewise beside an operand that has the result's type. Sign changes stay spelled out, as compilers warn of them.
Expr balanced(const Expr &operand) {
  if (isSmallInteger(operand)) return integer(Type::I32, operand->value.bits);
  if (operand->op != Op::Cast) return operand;
  const Expr &source = operand->operands[0];
  const bool widens = sizeOf(source->type) < sizeOf(operand->type);
  const bool implicit = isFloat(operand->type) ? !isFloat(source->type) || widens
                                               : isInteger(source->type) && widens && isSigned(operand->type);
  return implicit ? source : operand;
}

} // namespace

std::string literal(Scalar value) {
  if (isFloat(value.type)) return floatLiteral(value);
  switch (value.type) {
  case Type::Bool: return value.bits != 0 ? "true" : "false";
  case Type::I32: return value.bits == INT32_MIN ? "(-2147483647 - 1)" : concat(value.bits);
  case Type::U32: return value.bits < 0x1000 ? concat(value.bits, "u") : concat("0x", std::hex, value.bits, "u");
  case Type::I64: return value.bits == INT64_MIN ? "(-9223372036854775807LL - 1)" : concat(value.bits, "LL");
  case Type::U64: return concat(static_cast<uint64_t>(value.bits), "ULL");
  default: return concat("(", spelling(value.type), ")", value.bits);
  }
}

std::string ExprPrinter::printConverted(const Expr &expr) const {
  if (isSmallInteger(expr)) return concat(expr->value.bits);
  const bool widens = expr->op == Op::Cast && sizeOf(expr->operands[0]->type) < sizeOf(expr->type) &&
                      (isFloat(expr->type) || !isFloat(expr->operands[0]->type));
  return print(widens ? expr->operands[0] : expr);
}

ExprPrinter::Text ExprPrinter::callText(const std::string &name, const std::vector<Expr> &arguments) const {
  std::vector<std::string> texts;
  texts.reserve(arguments.size());
  for (const Expr &argument : arguments) texts.push_back(print(argument));
  return {concat(names_.callee(name), "(", join(texts, ", "), ")"), kPrimary};
}

ExprPrinter::Text ExprPrinter::functionText(const Expr &call) const {
  if (isHelperCall(*call)) return callText(concat(helperNamespace, "::", call->name), call->operands);
  if (call->name == "__dp4a") return callText(concat(helperNamespace, "::", kDotBytes), call->operands);
  if (call->name == kAnew) return callText(concat(helperNamespace, "::", kAnew), call->operands);
  if (std::optional<FusedCall> fused = asFusedCall(call)) {
    std::vector<Expr> arguments = fused->product->operands;
    for (Expr &argument : arguments)
      if (isFloat(argument->type) && argument->op != Op::Constant)
        argument = ir::call(argument->type, kAnew, {argument});
    const Expr product = withOperands(fused->product, arguments);
    return callText(concat(helperNamespace, "::", fused->scales ? kFusedScale : kFusedSum),
                    {fused->isNegated ? unary(Op::Neg, product) : product, fused->addend});
  }
  if (!call->code.empty())
    return {printCode(call->code, call->operands), call->code.starts_with('(') ? kPrefix : kPrimary};
  return asHalfCall(call) ? halfText(call) : callText(call->name, call->operands);
}

ExprPrinter::Text ExprPrinter::halfText(const Expr &call) const {
  auto [format, function] = *asHalfCall(call);
  if (traitsOf(format).lanes > 1) function.insert(std::min(function.find('_', 2), function.size()), "2");
  std::vector<std::string> texts;
  for (const Expr &argument : call->operands)
    texts.push_back(argument->type == carrierOf(format) ? fromBits(format, print(argument), helperNamespace)
                                                        : print(argument));
  const std::string value = concat(names_.callee(function), "(", join(texts, ", "), ")");
  return {call->type == carrierOf(format) ? toBits(format, value, helperNamespace) : value, kPrimary};
}

std::string ExprPrinter::printCode(std::string_view code, const std::vector<Expr> &operands) const {
  std::string result;
  for (llvm::StringRef rest = code; !rest.empty();) {
    if (!rest.consume_front("$")) {
      result += rest.front();
      rest = rest.drop_front();
    } else if (rest.consume_front("$")) {
      result += '$';
    } else if (rest.consume_front("w")) {
      result += helperNamespace;
    } else {
      const bool isPointer = rest.consume_front("*");
      size_t number = 0;
      rest.consumeInteger(10, number);
      const std::string operand = isPointer ? printPointer(operands.at(number)) : print(operands.at(number));
      result += operand;
      if (rest.starts_with(")") && cancelRoundTrip(result, operand, helperNamespace)) rest = rest.drop_front();
    }
  }
  return result;
}

ExprPrinter::Text ExprPrinter::binaryText(const Expr &expr) const {
  Expr left = expr->operands[0], right = expr->operands[1];
  Op op = expr->op;
  if ((op == Op::Add || op == Op::Sub) && isSmallInteger(right) && right->value.bits < 0)
    std::tie(op, right) = std::pair(op == Op::Add ? Op::Sub : Op::Add, integer(right->type, -right->value.bits));
  const auto [symbol, precedence] = operatorOf(op);
  if (precedence != kShift && balanced(right) != right)
    right = balanced(right);
  else if (precedence != kShift)
    left = balanced(left);
  // Compilers warn of the mixtures that people misread, so those keep their brackets.
  const bool isMisread = precedence == kBits || precedence == kShift;
  const int leftNeeds = isMisread                             ? kProduct
                        : precedence == kComparison           ? kSum
                        : precedence == kOr && left->op != op ? kComparison
                                                              : precedence;
  const int rightNeeds = std::max<int>(leftNeeds, precedence == kOr ? kComparison : precedence + 1);
  return {concat(text(promoted(left)).within(leftNeeds), " ", symbol, " ", text(promoted(right)).within(rightNeeds)),
          precedence};
}

ExprPrinter::Text ExprPrinter::text(const Expr &expr) const {
  const std::vector<Expr> &operands = expr->operands;
  const bool single = expr->type == Type::F32;
  const auto component = [&](const std::string &name) {
    return Text{concat(name, ".", "xyz"[expr->dimension]), kPrimary};
  };
  switch (expr->op) {
  case Op::Constant: return {literal(expr->value), kPrefix};
  case Op::Variable:
    if (isMemory(expr->variable)) return {"(unsigned long long)" + baseOf(expr->variable), kPrefix};
    return {names_.of(expr->variable), kPrimary};
  case Op::ThreadIdx: return component("threadIdx");
  case Op::BlockIdx: return component("blockIdx");
  case Op::BlockDim: return component(blockName_);
  case Op::GridDim: return component(gridName_);
  case Op::Load: return loadText(expr);
  case Op::Cast: {
    const bool isAddress =
        operands[0]->op == Op::Variable && isMemory(operands[0]->variable) && expr->type == Type::I64;
    return {concat("(", spelling(expr->type), ")",
                   isAddress ? baseOf(operands[0]->variable) : text(operands[0]).within(kPrefix)),
            kPrefix};
  }
  case Op::Neg:
  case Op::BitNot:
  case Op::Not: {
    const Text operand = text(operands[0]);
    return {operatorOf(expr->op).symbol + operand.within(operand.text.starts_with('-') ? kPrimary : kPrefix), kPrefix};
  }
  case Op::Min: return callText("min", operands);
  case Op::Max: return callText("max", operands);
  case Op::Select:
    return {concat(text(operands[0]).within(kOr), " ? ", text(operands[1]).within(kOr), " : ", print(operands[2])),
            kChoice};
  case Op::Fma: return callText(single ? "__fmaf_rn" : "__fma_rn", operands);
  case Op::RoundedMul: return callText(single ? "__fmul_rn" : "__dmul_rn", operands);
  case Op::Call: return functionText(expr);
  default: return binaryText(expr);
  }
}

} // namespace warpsmith::rewrite
