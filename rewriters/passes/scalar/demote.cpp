#include "rewriters/passes/scalar/demote.h"

#include "rewriters/analyses/data_flow.h"

#include <algorithm>
#include <cmath>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

bool survivesAsFloat(double value) {
  return value == 0 || !std::isfinite(value) || std::isnormal(static_cast<float>(value));
}

class Demoter {
public:
  Demoter(Program &program, const Location &where) : program_(program), where_(where) {}

  /// Demotes the double operands of a node whose own result is no double.
  Expr visit(const Expr &node) {
    const bool endsDoubles = node->type != Type::F64 && (node->op == Op::Cast || isComparison(node->op)) &&
                             node->operands[0]->type == Type::F64;
    const Expr demoted = endsDoubles ? withFloatOperands(node) : nullptr;
    // Floats hold only small integers exactly, so arithmetic on integers alone may have wanted the doubles.
    const auto isSingle = [](const Expr &part) { return part->type == Type::F32 && part->op != Op::Constant; };
    const bool startsFromFloats =
        demoted && std::ranges::any_of(node->operands, [&](const Expr &operand) { return anyNode(operand, isSingle); });
    if (startsFromFloats && program_.approximates(Rewrite::Demote, "double", where_))
      return node->op == Op::Cast ? cast(node->type, demoted->operands[0]) : demoted;
    return withDataOperands(node, [&](const Expr &operand) { return visit(operand); });
  }

private:
  Expr withFloatOperands(const Expr &node) {
    Node copy = *node;
    for (Expr &operand : copy.operands)
      if (operand->type == Type::F64 && !(operand = asFloat(operand))) return nullptr;
    if (copy.type == Type::F64) copy.type = Type::F32;
    return std::make_shared<const Node>(std::move(copy));
  }

  /// Null if a double of the user's own is part of it.
  Expr asFloat(const Expr &node) {
    switch (node->op) {
    case Op::Constant:
      return survivesAsFloat(node->value.asDouble()) ? constant(Scalar::ofFloat(Type::F32, node->value.asDouble()))
                                                     : nullptr;
    case Op::Variable:
    case Op::Load: return nullptr;
    case Op::Cast: return cast(Type::F32, node->operands[0]);
    default: break;
    }
    const Expr single = node->name.starts_with("__") || !node->code.empty() ? nullptr : withFloatOperands(node);
    return single && node->op == Op::Call ? call(Type::F32, node->name + "f", single->operands) : single;
  }

  Program &program_;
  const Location &where_;
};

} // namespace

void demote(Program &program) {
  rewriteData(program.nest.body,
              [&](const Expr &expr, const Location &where) { return Demoter(program, where).visit(expr); });
  program.log.decline(Rewrite::Demote, "no arithmetic on floats is done in double by accident");
}

} // namespace warpsmith::rewrite
