#include "rewriters/analyses/small_sums.h"
#include "rewriters/analyses/reductions.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kLargestSmallSum = 0xffff;

/// `runs` is how often `block` may run for each time that the variable is declared.
std::optional<SmallSum> findUpdate(Block &block, Declare &declare, int64_t runs, const Facts &known) {

  for (size_t at = 0; at < block.size(); ++at) {
    Stmt &stmt = block[at];
    if (const auto *assign = stmt.as<Assign>(); assign && assign->variable == declare.variable) {
      const std::optional<Update> update = asUpdate(stmt);
      if (!update || update->op != Op::Add || update->type != declare.variable->type) return std::nullopt;
      const Expr &term = update->term;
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
