#include "rewriters/analyses/data_flow.h"
#include "rewriters/analyses/small_sums.h"
#include "rewriters/passes/late/simd.h"
#include "rewriters/passes/scalar/simplify.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Fewer terms do not pay for taking the pair apart.
constexpr int64_t kFewestTerms = 4;

Expr halves(const Expr &low, const Expr &high) { return cast(Type::U32, low) | (cast(Type::U32, high) << 16); }

class SumPairer {
public:
  explicit SumPairer(Program &program) : program_(program), known_(program.facts()), formulas_(program.nest.body) {}

  void pairSumsOf(Block &scope) {
    std::vector<SmallSum> sums = smallSumsOf(scope, known_);
    std::erase_if(sums, [](const SmallSum &sum) { return sum.mostTerms < kFewestTerms || Facts::isUniform(sum.term); });
    // Of a pixel's channels, the first and the third are a pair as they lie in its word.
    std::set<size_t> taken;
    for (size_t low = 0; low < sums.size(); ++low)
      for (const size_t high : {low + 2, low + 1})
        if (high < sums.size() && !taken.contains(low) && !taken.contains(high) && pair(sums[low], sums[high]))
          taken.insert({low, high});
  }

  /// What each paired variable now reads as.
  VarMap<Expr> unpacked;

private:
  /// A choice that both terms make alike is made once.
  Expr pairOf(const Expr &low, const Expr &high) const {
    const auto source = [&](const Expr &term) {
      const bool widens = term->op == Op::Cast && isInteger(term->operands[0]->type) &&
                          known_.rangeOf(term->operands[0]).fits(Type::U16) && sizeOf(term->type) >= 4;
      return formulas_.behind(widens ? term->operands[0] : term);
    };
    const Expr a = source(low), b = source(high);
    if (a->op != Op::Select || b->op != Op::Select || !same(a->operands[0], b->operands[0])) return halves(low, high);
    return select(a->operands[0], halves(a->operands[1], b->operands[1]), halves(a->operands[2], b->operands[2]));
  }

  /// Both terms are added where the second was.
  bool pair(const SmallSum &low, const SmallSum &high) {
    if (low.block != high.block || low.update > high.update) return false;
    Block &block = *low.block;
    const Var first = low.declaration->variable, second = high.declaration->variable;
    const Block between(block.begin() + static_cast<ptrdiff_t>(low.update) + 1,
                        block.begin() + static_cast<ptrdiff_t>(high.update) + 1);
    if (mentionedIn(between).contains(first)) return false;

    const Var both = makeLocal(first->name + "_" + second->name, Type::U32),
              held = makeLocal(first->name + "_term", first->type);
    const Expr term = known_.isStable(low.term) && known_.isStable(high.term) ? pairOf(low.term, high.term)
                                                                              : halves(ir::ref(held), high.term);
    block[low.update].node = Declare{held, low.term};
    block[high.update].node = Assign{both, both + term};
    *low.declaration = {both, halves(low.declaration->value, high.declaration->value)};
    unpacked[first] = cast(first->type, both & 0xffff);
    unpacked[second] = cast(second->type, both >> 16);
    program_.log.note(Rewrite::Simd, first->name + " with " + second->name);
    return true;
  }

  Program &program_;
  Facts known_;
  Formulas formulas_;
};

} // namespace

void pairSums(Program &program) {
  SumPairer pairer(program);
  editEachBlock(program.nest.body, [&](Block &scope) { pairer.pairSumsOf(scope); });
  if (pairer.unpacked.empty()) return;
  substitute(program.nest.body, pairer.unpacked);
  simplify(program);
}

} // namespace warpsmith::rewrite
