#include "analysis/model/prices.h"

#include <algorithm>
#include <bit>

namespace warpsmith::model {
namespace {

using namespace ir;

struct Function {
  std::string_view stem;
  /// Instructions on the usual path.
  double single;
  double wide;
  /// How many of the single-precision ones use the special function unit.
  double special;
};

/// A name takes the price of the first stem that it starts with.
constexpr std::array<Function, 20> kFunctions{
    {{"pow", 73, 200, 3}, {"exp", 9, 45, 1},   {"log", 24, 75, 0},  {"sqrt", 9, 22, 1}, {"rsqrt", 4, 14, 1},
     {"cbrt", 18, 45, 3}, {"tanh", 18, 60, 2}, {"sin", 26, 55, 1},  {"cos", 26, 55, 1}, {"tan", 32, 80, 2},
     {"asin", 26, 65, 1}, {"acos", 26, 65, 1}, {"atan", 34, 85, 2}, {"erf", 26, 70, 1}, {"hypot", 22, 40, 1},
     {"fmod", 35, 60, 2}, {"floor", 1, 1, 1},  {"ceil", 1, 1, 1},   {"round", 3, 4, 1}, {"rint", 1, 1, 1}}};

Instructions floatWork(Type type, double instructions, double special) {
  const double rest = instructions - special;
  // The long sequences spend part of their length on exponents, special cases and constants.
  const double other = instructions > 4 ? rest * (type == Type::F64 ? 0.5 : 0.25) : 0;
  Instructions price{.integer = other / 2, .special = special, .control = other / 2};
  (type == Type::F64 ? price.fp64 : price.fp32) = rest - other;
  return price;
}

Instructions priceOfCall(const Node &call) {
  if (!isFloat(call.type)) return {.integer = 1};
  if (isDividingCall(call)) return {.fp32 = 4};
  if (call.name == kDivideDoubles) return floatWork(call.type, 7, 0);
  const bool approximate = call.name.starts_with("__");
  const std::string_view name = isPairedCall(call) ? "sin" : std::string_view(call.name).substr(approximate ? 2 : 0);
  const auto *function = std::ranges::find_if(kFunctions, [&](const Function &f) { return name.starts_with(f.stem); });
  if (function == kFunctions.end()) return floatWork(call.type, 1, 0);
  if (approximate) return floatWork(call.type, 2, 1);
  return floatWork(call.type, call.type == Type::F64 ? function->wide : function->single, function->special);
}

Instructions priceOfCast(const Node &cast) {
  const Node &from = *cast.operands[0];
  if (isFloat(cast.type) || isFloat(from.type)) return {.special = 1};
  return {.integer = sizeOf(cast.type) < sizeOf(from.type) || sizeOf(cast.type) == 8 ? 0.5 : 0};
}

Instructions priceOfFloat(const Node &node, Type type) {
  const auto isProduct = [](const Expr &operand) { return operand->op == Op::Mul; };
  if (node.op == Op::Div) return floatWork(type, type == Type::F64 ? 24 : 10, 1);
  const bool contracted = (node.op == Op::Add || node.op == Op::Sub) && std::ranges::any_of(node.operands, isProduct);
  return floatWork(type, contracted || node.op == Op::Neg ? 0 : 1, 0);
}

Instructions priceOfInteger(const Operation &operation, Type type) {
  const Node &node = *operation.node;
  const double width = sizeOf(type) == 8 ? 2 : 1;
  switch (node.op) {
  case Op::Div:
  case Op::Rem: {
    if (!operation.lastOperandConstant) return {.integer = 17 * width, .special = 3};
    const auto divisor = integerValue(node.operands[1]);
    const bool isShift = divisor && std::has_single_bit(static_cast<uint64_t>(*divisor));
    return {.integer = (isShift && !isSigned(type) ? 1 : 3) * width};
  }
  case Op::Add:
  case Op::Sub: return {.integer = (operation.lastOperandConstant ? 0.3 : 0.6) * width};
  case Op::Not:
  case Op::LogicalAnd:
  case Op::LogicalOr: return {};
  default: return {.integer = width};
  }
}

} // namespace

Instructions priceOf(const Operation &operation) {
  const Node &node = *operation.node;
  if (isBuiltin(node.op)) return {.control = 1};
  if (node.op == Op::Call) return priceOfCall(node);
  if (node.op == Op::Cast) return priceOfCast(node);
  if (node.op == Op::Select) return {.integer = 1};
  const Type type = node.operands[0]->type;
  return isFloat(type) ? priceOfFloat(node, type) : priceOfInteger(operation, type);
}

double flopsOf(const Node &node) {
  if (!isFloat(node.type) || node.op == Op::Cast || node.op == Op::Select || node.op == Op::Neg) return 0;
  return node.op == Op::Fma ? 2 : 1;
}

void accumulate(Instructions &total, const Instructions &more, double times) {
  total.integer += more.integer * times;
  total.fp32 += more.fp32 * times;
  total.fp64 += more.fp64 * times;
  total.special += more.special * times;
  total.memory += more.memory * times;
  total.control += more.control * times;
}

} // namespace warpsmith::model
