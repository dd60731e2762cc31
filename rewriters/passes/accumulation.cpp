#include "rewriters/passes/accumulation.h"

#include "analysis/ir/walk.h"

#include <algorithm>

namespace warpsmith::rewrite {

using namespace ir;

std::optional<Op> combinerOf(const Effect &atomic) {
  static const std::map<std::string, Op> kCombiners{
      {"atomicAdd", Op::Add}, {"atomicSub", Op::Add}, {"atomicMin", Op::Min}, {"atomicMax", Op::Max},
      {"atomicAnd", Op::And}, {"atomicOr", Op::Or},   {"atomicXor", Op::Xor}};
  const auto found = kCombiners.find(atomic.name);
  return atomic.result || found == kCombiners.end() ? std::nullopt : std::optional(found->second);
}

Expr combined(Op op, const Expr &a, const Expr &b) {
  const Type type =
      isSigned(a->type) && (op == Op::Add || op == Op::Sub) ? integerType(sizeOf(a->type), false) : a->type;
  return cast(a->type, binary(op, cast(type, a), cast(type, b)));
}

std::vector<const Effect *> accumulationsInto(const Block &body, const Var &memory) {
  size_t uses = 0;
  forEachNode(body, [&](const Expr &node) { uses += node->variable == memory ? 1 : 0; });
  std::vector<const Effect *> atomics;
  forEachStmt(body, [&](const Stmt &stmt) {
    const auto *effect = stmt.as<Effect>();
    if (effect && combinerOf(*effect) && effect->target->variable == memory) atomics.push_back(effect);
  });
  return atomics.size() == uses ? atomics : std::vector<const Effect *>();
}

bool areInterchangeable(const std::vector<const Effect *> &atomics) {
  return !atomics.empty() && std::ranges::all_of(atomics, [&](const Effect *atomic) {
    return combinerOf(*atomic) == combinerOf(*atomics[0]) && atomic->target->type == atomics[0]->target->type;
  });
}

} // namespace warpsmith::rewrite
