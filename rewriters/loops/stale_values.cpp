#include "rewriters/loops/stale_values.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

class Spread {
public:
  explicit Spread(const Lattice::Sweep &sweep) {
    for (const auto &[place, variable] : sweep.taps) stale_.insert(variable);
    for (size_t known = 0; std::exchange(known, stale_.size()) != stale_.size();) visit(sweep.body, false);
  }

  const VarSet &stale() const { return stale_; }

private:
  void check(const Expr &node, bool isSteered, const Location &where) const {
    const bool isOwn = node->op == Op::Load && node->variable->storage == Storage::Private;
    if (node->op == Op::Load && ((isSteered && !isOwn) || mentions(node->operands[0], stale_)))
      throw Refusal("what it loads here depends on values that the loop computes", where);
    for (size_t at = 0; at < node->operands.size(); ++at)
      check(node->operands[at], isSteered || (isLazy(node) && at > 0 && mentions(node->operands[0], stale_)), where);
  }

  /// `isSteered` says that such a value decides whether the block runs.
  void visit(const Block &block, bool isSteered) {
    for (const Stmt &stmt : block) {
      const std::vector<Expr> values = expressionsOf(stmt);
      for (const Expr &value : values) check(value, isSteered, stmt.location);
      const bool isStale =
          isSteered || std::ranges::any_of(values, [&](const Expr &one) { return mentions(one, stale_); });
      if (isStale && (stmt.as<While>() || stmt.as<Break>() || (stmt.as<For>() && !tripsOf(*stmt.as<For>()))))
        throw Refusal("how long this loop runs depends on values that the steps compute", stmt.location);
      const Var set = stmt.as<Store>() ? targetOf(stmt)->variable : setBy(stmt);
      if (isStale && set && !stmt.as<For>()) stale_.insert(set);
      for (const Block *inner : blocksOf(stmt)) visit(*inner, isStale);
    }
  }

  VarSet stale_;
};

} // namespace

void makeStaleValuesHarmless(Lattice::Sweep &sweep) {
  const Spread spread(sweep);
  transform(sweep.body, [&](const Expr &node) {
    const bool mayOverflow = node->op == Op::Add || node->op == Op::Sub || node->op == Op::Mul;
    if (!mayOverflow || !isInteger(node->type) || !isSigned(node->type) || !mentions(node, spread.stale())) return node;
    const Type wrapping = integerType(sizeOf(node->type), false);
    const auto wrapped = [&](const Expr &term) {
      return term->op == Op::Cast && term->operands[0]->type == wrapping ? term->operands[0] : cast(wrapping, term);
    };
    return cast(node->type, binary(node->op, wrapped(node->operands[0]), wrapped(node->operands[1])));
  });
}

} // namespace warpsmith::rewrite
