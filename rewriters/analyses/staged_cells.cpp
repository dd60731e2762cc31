#include "rewriters/analyses/staged_cells.h"

#include "rewriters/core/simplify_expr.h"
#include "support/text.h"

#include <algorithm>
#include <ranges>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Each is a select in the code that stands for one read.
constexpr int kMostCellCases = 96;
/// For a whole kernel. A tile with its halo takes under 200, and each may take milliseconds.
constexpr int kMostProofs = 600;

class CellLookup {
public:
  CellLookup(const Expr &access, const Facts &known, Doubts &doubts)
      : access_(access), known_(known), offset_(sharedOffsetOf(access, known)), doubts_(doubts) {}

  Expr run(const std::vector<StagedCells> &stores, const Circumstances &now) {
    for (const StagedCells &store : stores | std::views::reverse) {
      if (store.array != access_->variable) continue;
      if (now.isSpent()) return tooManyStores(store);
      Source source = sourceFor(store, stores, now);
      if (std::ranges::any_of(source.tests, [&](const Expr &test) { return integerValue(now.fold(test)) == 0; }))
        continue;
      // With one layout, two stores meet in a cell on the same trip only, and so in the order of their statements.
      const auto isInterleaved = [&](const Source &later) {
        return store.loop && later.store->loop == store.loop && later.store->layout != store.layout;
      };
      if (std::ranges::any_of(sources_, isInterleaved))
        return unknown({concat("one loop fills ", store.array->name, " in two patterns"), store.doubt.location});
      sources_.push_back(std::move(source));
    }
    return from(0, now);
  }

private:
  struct Source {
    const StagedCells *store;
    std::vector<Expr> tests;
    Expr value;
  };

  Source sourceFor(const StagedCells &store, const std::vector<StagedCells> &all, const Circumstances &now) const {
    Source source{&store};
    if (!store.layout) return source;
    CellLayout layout = *store.layout;
    for (const StagedCells &other : all)
      if (other.array == store.array && other.layout) layout = layout.alignedWith(*other.layout);
    const CellLayout::Solution solution = layout.solve(offset_, known_, now.prover());
    source.tests = solution.tests(known_);
    for (const Expr &test : store.conditions) source.tests.push_back(solution.appliedTo(test, known_));
    if (store.value) source.value = solution.appliedTo(store.value, known_);
    return source;
  }

  Expr unknown(const Reason &why) {
    const Var standIn = makeLocal("unknown", access_->type);
    doubts_[standIn] = why;
    return ref(standIn);
  }

  Expr tooManyStores(const StagedCells &store) {
    return unknown({concat("too many stores may have filled a cell of ", store.array->name), store.doubt.location});
  }

  /// Each case is followed by itself, which shows where the stores together leave no cell out.
  Expr from(size_t position, const Circumstances &now, size_t passed = 0) {
    if (position == sources_.size()) return constant({access_->type, 0});
    const Source &source = sources_[position];
    const StagedCells &store = *source.store;
    if (cases_ > kMostCellCases || now.isSpent()) return tooManyStores(store);
    if (passed == source.tests.size()) {
      if (!source.value) return unknown(store.doubt);
      if (source.value->type == access_->type) return now.fold(source.value);
      return unknown({concat(store.array->name, " is read as another type than was stored"), store.doubt.location});
    }
    const auto fails = [&](const Expr &test) { return integerValue(now.fold(test)) == 0; };
    if (std::ranges::any_of(source.tests | std::views::drop(passed), fails)) return from(position + 1, now);
    const Expr &test = source.tests[passed], open = now.fold(test);
    if (integerValue(open)) return from(position, now, passed + 1);
    ++cases_;
    const Expr ifTrue = from(position, now.with(test), passed + 1);
    return now.fold(select(open, ifTrue, from(position + 1, now.with(negate(test)))));
  }

  const Expr &access_;
  const Facts &known_;
  Polynomial offset_;
  Doubts &doubts_;
  /// The latest is first.
  std::vector<Source> sources_;
  int cases_ = 0;
};

} // namespace

Circumstances Circumstances::with(const Expr &condition) const {
  Circumstances inside = *this;
  inside.conditions_.push_back(condition);
  return inside;
}

bool Circumstances::isSpent() const { return *proofs_ > kMostProofs; }

Prover Circumstances::prover() const {
  static const facts::Assumer kAssumesNothing;
  Prover prover(*known_, kAssumesNothing);
  for (const Expr &condition : conditions_) prover.learn(condition);
  return prover;
}

Expr Circumstances::fold(const Expr &expr) const {
  for (const Expr &condition : expr->type == Type::Bool ? conditions_ : std::vector<Expr>())
    if (same(expr, condition) || same(negate(expr), condition)) return boolean(same(expr, condition));
  if (isSpent()) return expr;
  const Prover here = prover();
  const facts::Assumer followsHere = [&](const Polynomial &value) {
    ++*proofs_;
    return !isSpent() && here.holds(value) ? [] {} : facts::Commitment();
  };
  return transform(expr, [&](const Expr &node) {
    const Expr simpler = known_->assuming(followsHere, [&] {
      if ((node->op == Op::Eq || node->op == Op::Ne) && isInteger(node->operands[0]->type)) {
        const Polynomial excess = known_->valueOf(node->operands[0]) - known_->valueOf(node->operands[1]);
        if (here.holds(excess) && here.holds(-excess)) return boolean(node->op == Op::Eq);
      }
      const Expr decided = isComparison(node->op) ? decideComparison(node, *known_) : nullptr;
      return decided ? decided : simplifyNode(node, *known_);
    });
    return simpler ? simpler : node;
  });
}

Expr stagedValue(const Expr &access, const std::vector<StagedCells> &stores, const Facts &known,
                 const Circumstances &now, Doubts &doubts) {
  return CellLookup(access, known, doubts).run(stores, now);
}

} // namespace warpsmith::rewrite
