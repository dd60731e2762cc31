#include "analysis/ir/expr.h"

#include "support/text.h"

#include <atomic>
#include <tuple>

namespace warpsmith::ir {
namespace {

Expr make(Node node) { return std::make_shared<const Node>(std::move(node)); }

void requireSameType(const Expr &a, const Expr &b) {
  if (a->type != b->type)
    throw std::logic_error(concat("IR operands disagree: ", spelling(a->type), " and ", spelling(b->type)));
}

Op opposite(Op comparison) {
  switch (comparison) {
  case Op::Lt: return Op::Ge;
  case Op::Le: return Op::Gt;
  case Op::Gt: return Op::Le;
  case Op::Ge: return Op::Lt;
  case Op::Eq: return Op::Ne;
  default: return Op::Eq;
  }
}

} // namespace

Var makeVariable(Variable variable) {
  static std::atomic<uint64_t> next = 1;
  variable.id = next++;
  return std::make_shared<const Variable>(std::move(variable));
}

Var makeLocal(std::string name, Type type) { return makeVariable({.name = std::move(name), .type = type}); }

bool isMemory(const Var &variable) {
  return variable->storage != Storage::Local && variable->storage != Storage::Parameter;
}

bool isGlobal(const Var &variable) {
  return variable->storage == Storage::Buffer || variable->storage == Storage::Device ||
         variable->storage == Storage::Anywhere;
}

Expr constant(Scalar value) { return make({.op = Op::Constant, .type = value.type, .value = value}); }
Expr integer(Type type, int64_t value) { return constant(Scalar::ofInteger(type, value)); }
Expr boolean(bool value) { return integer(Type::Bool, value ? 1 : 0); }

Expr ref(const Var &variable) {
  return make({.op = Op::Variable, .type = isMemory(variable) ? Type::U64 : variable->type, .variable = variable});
}

Expr builtin(Op op, int dimension) { return make({.op = op, .type = Type::U32, .dimension = dimension}); }

Expr load(Type type, const Var &memory, Expr index, int unit, const Location &location) {
  return make({.op = Op::Load,
               .type = type,
               .operands = {std::move(index)},
               .variable = memory,
               .unit = unit,
               .location = std::make_shared<const Location>(location)});
}

Expr cast(Type type, Expr value) {
  if (value->type == type) return value;
  if (const auto known = integerValue(value); known && !isFloat(type)) return integer(type, *known);
  return make({.op = Op::Cast, .type = type, .operands = {std::move(value)}});
}

Expr unary(Op op, Expr operand) {
  const Type type = operand->type;
  return make({.op = op, .type = type, .operands = {std::move(operand)}});
}

Expr binary(Op op, Expr left, Expr right) {
  if (op != Op::Shl && op != Op::Shr) requireSameType(left, right);
  const Type type = isComparison(op) ? Type::Bool : left->type;
  return make({.op = op, .type = type, .operands = {std::move(left), std::move(right)}});
}

Expr select(Expr condition, Expr ifTrue, Expr ifFalse) {
  requireSameType(ifTrue, ifFalse);
  const Type type = ifTrue->type;
  return make(
      {.op = Op::Select, .type = type, .operands = {std::move(condition), std::move(ifTrue), std::move(ifFalse)}});
}

Expr fma(Expr a, Expr b, Expr c) {
  requireSameType(a, b);
  requireSameType(a, c);
  const Type type = a->type;
  return make({.op = Op::Fma, .type = type, .operands = {std::move(a), std::move(b), std::move(c)}});
}

Expr call(Type type, std::string name, std::vector<Expr> arguments, std::string code) {
  return make({.op = Op::Call,
               .type = type,
               .operands = std::move(arguments),
               .name = std::move(name),
               .code = std::move(code)});
}

Expr withOperands(const Expr &expr, std::vector<Expr> operands) {
  if (operands == expr->operands) return expr;
  Node node = *expr;
  node.operands = std::move(operands);
  return make(std::move(node));
}

Expr withRunTimeOperands(const Expr &expr, uint8_t operands) {
  if (operands == expr->runTimeOperands) return expr;
  Node node = *expr;
  node.runTimeOperands = operands;
  return make(std::move(node));
}

Expr negate(const Expr &condition) {
  const std::vector<Expr> &operands = condition->operands;
  if (const auto known = integerValue(condition)) return boolean(*known == 0);
  switch (condition->op) {
  case Op::Not: return operands[0];
  case Op::LogicalAnd: return binary(Op::LogicalOr, negate(operands[0]), negate(operands[1]));
  case Op::LogicalOr: return binary(Op::LogicalAnd, negate(operands[0]), negate(operands[1]));
  case Op::Eq:
  case Op::Ne: return binary(opposite(condition->op), operands[0], operands[1]);
  default: break;
  }
  // With a NaN, an ordering and its opposite are both false.
  if (isComparison(condition->op) && !isFloat(operands[0]->type))
    return binary(opposite(condition->op), operands[0], operands[1]);
  return unary(Op::Not, condition);
}

bool isDividingCall(const Node &node) {
  return node.name == kDivideWhole || node.name == kDivideNegative || node.name == kDivideAny;
}

Expr fusedCall(const FusedCall &parts) {
  std::vector<Expr> operands = parts.product->operands;
  operands.push_back(parts.addend);
  const std::string function = parts.product->op == Op::Div ? "/" : parts.product->name;
  const char *const form = parts.scales ? " times" : parts.isNegated ? " from" : " plus";
  return withRunTimeOperands(call(parts.product->type, function + form, std::move(operands), parts.product->code),
                             parts.product->runTimeOperands);
}

std::optional<FusedCall> asFusedCall(const Expr &node) {
  if (node->op != Op::Call ||
      (!node->name.ends_with(" from") && !node->name.ends_with(" plus") && !node->name.ends_with(" times")))
    return std::nullopt;
  const std::string function = node->name.substr(0, node->name.rfind(' '));
  const std::vector<Expr> operands(node->operands.begin(), node->operands.end() - 1);
  const Expr product =
      function == "/" ? binary(Op::Div, operands[0], operands[1]) : call(node->type, function, operands, node->code);
  return FusedCall{withRunTimeOperands(product, node->runTimeOperands), node->name.ends_with(" from"),
                   node->operands.back(), node->name.ends_with(" times")};
}

bool isLazy(const Expr &node) {
  return node->op == Op::Select || node->op == Op::LogicalAnd || node->op == Op::LogicalOr;
}

bool isHelperCall(const Node &node) {
  return isPairedCall(node) || isDividingCall(node) || node.name == kDivideDoubles || node.name == kOpenProduct ||
         node.name == kAtRunTime || node.name == kWholePower || node.name == kSaturate;
}

bool isPairedCall(const Node &node) { return node.name == kPairedSine || node.name == kPairedCosine; }

bool readsTexture(const Node &node) { return node.name.starts_with("tex") && !node.code.empty(); }

bool isComparison(Op op) { return op >= Op::Lt && op <= Op::Ne; }
bool isBuiltin(Op op) { return op >= Op::ThreadIdx && op <= Op::GridDim; }

bool isZero(const Expr &expr) { return expr->op == Op::Constant && expr->value.bits == 0; }

std::optional<int64_t> integerValue(const Expr &expr) {
  if (expr->op != Op::Constant || isFloat(expr->type)) return std::nullopt;
  return expr->value.bits;
}

int compare(const Expr &a, const Expr &b) {
  if (a == b) return 0;
  const auto key = [](const Node &node) {
    return std::tuple(node.op, node.variable ? node.variable->id : 0, node.type, node.value.bits, node.dimension,
                      node.unit, std::string_view(node.name), std::string_view(node.code), node.operands.size());
  };
  if (const auto order = key(*a) <=> key(*b); order != 0) return order < 0 ? -1 : 1;
  for (size_t i = 0; i < a->operands.size(); ++i)
    if (const int order = compare(a->operands[i], b->operands[i])) return order;
  return 0;
}

} // namespace warpsmith::ir
