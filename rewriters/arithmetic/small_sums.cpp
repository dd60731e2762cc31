#include "rewriters/arithmetic/small_sums.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kLargestSmallSum = 0xffff;

/// What `value` adds to `own`, or null if it does something else.
Expr termOf(const Expr &value, const Expr &own) {
  const std::vector<Expr> &operands = value->operands;
  if (same(value, own)) return integer(own->type, 0);
  if (value->op == Op::Select) {
    const Expr then = termOf(operands[1], own), otherwise = termOf(operands[2], own);
    return then && otherwise ? select(operands[0], then, otherwise) : nullptr;
  }
  if (value->op != Op::Add) return nullptr;
  return same(operands[0], own) ? operands[1] : same(operands[1], own) ? operands[0] : nullptr;
}

/// `runs` is how often `block` may run for each time that the variable is declared.
std::optional<SmallSum> findUpdate(Block &block, Declare &declare, int64_t runs, const Facts &known) {
  const Expr own = ir::ref(declare.variable);
  for (size_t at = 0; at < block.size(); ++at) {
    Stmt &stmt = block[at];
    if (const auto *assign = stmt.as<Assign>(); assign && assign->variable == declare.variable) {
      const Expr term = termOf(assign->value, own);
      if (!term) return std::nullopt;
      const int64_t start = *integerValue(declare.value);
      const facts::Interval each = known.rangeOf(term);
      if (start < 0 || each.low < 0 || start + each.high * runs > kLargestSmallSum) return std::nullopt;
      return SmallSum{&declare, &block, at, term, runs, static_cast<int64_t>(start + each.high * runs)};
    }
    const int64_t trips = stmt.as<If>() ? 1 : stmt.as<For>() ? tripsOf(*stmt.as<For>()).value_or(0) : 0;
    if (trips <= 0 || trips > kLargestSmallSum / runs) continue;
    for (Block *inner : blocksOf(stmt))
      if (auto sum = findUpdate(*inner, declare, runs * trips, known)) return sum;
  }
  return std::nullopt;
}

} // namespace

std::vector<SmallSum> smallSumsOf(Block &scope, const Facts &known) {
  VarMap<int> assignments;
  forEachStmt(scope, [&](const Stmt &stmt) {
    if (const auto *assign = stmt.as<Assign>()) ++assignments[assign->variable];
  });
  std::vector<SmallSum> sums;
  for (Stmt &stmt : scope) {
    auto *declare = stmt.as<Declare>();
    if (!declare || !declare->value || !integerValue(declare->value) || sizeOf(declare->variable->type) != 4 ||
        assignments[declare->variable] != 1)
      continue;
    if (const auto sum = findUpdate(scope, *declare, 1, known)) sums.push_back(*sum);
  }
  return sums;
}

} // namespace warpsmith::rewrite
