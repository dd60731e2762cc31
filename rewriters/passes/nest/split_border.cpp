#include "rewriters/passes/nest/split_border.h"

#include "rewriters/passes/nest/guards.h"
#include "rewriters/passes/scalar/simplify.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// A bound that cuts off more of an axis than this share divides the work; it is no border.
constexpr double kWidestBorder = 0.4;
constexpr const char *kNoWrap = "indices do not wrap around";

/// Makes a polynomial non-negative by narrowing the interior along the slowest axis in it.
class Narrower {
public:
  Narrower(Program &program, const Facts &known, std::vector<Span> &spans)
      : program_(program), known_(known), spans_(spans), requiring_(program.plan.requiring(known, kNoWrap)) {}

  facts::Commitment operator()(const Polynomial &value) const {
    // Only the end of a type's range is that far away.
    if (value.constantTerm() > (1 << 30)) return requiring_(value);
    for (size_t position = program_.nest.axes.size(); position-- > 0;)
      if (value.mentions({program_.nest.axes[position].index})) return narrow(value, position);
    return requiring_(value);
  }

private:
  facts::Commitment narrow(const Polynomial &value, size_t position) const {
    const Axis &axis = program_.nest.axes[position];
    std::vector<facts::Commitment> commitments;
    const facts::Assumer note = [&](const Polynomial &sign) -> facts::Commitment {
      facts::Commitment commitment = requiring_(sign);
      if (!commitment) return {};
      return [&commitments, commitment] { commitments.push_back(commitment); };
    };
    const auto condition = known_.assuming(note, [&] { return known_.sufficientCondition(value, axis.index); });
    const auto slope = condition ? condition->coefficientOf(ref(axis.index)) : std::nullopt;
    const int64_t sampleSlope = slope ? program_.plan.onSample(*slope).value_or(0) : 0;
    if (sampleSlope == 0) return {};
    const bool rising = sampleSlope > 0;
    commitments.push_back(requiring_((rising ? *slope : -*slope) - 1));

    const AxisBound bound = solveForAxis(*slope, condition->replaced(ref(axis.index), 0), rising);
    if (!commitments.back() || !isNearEdge(bound, axis.domain)) return {};
    return [commitments, bound, &span = spans_[position]] {
      for (const facts::Commitment &commit : commitments) commit();
      bound.addTo(span);
    };
  }

  bool isNearEdge(const AxisBound &bound, const Span &domain) const {
    const auto cut = program_.plan.onSample(bound.isLimit ? domain.end - bound.value : bound.value - domain.begin);
    const auto extent = static_cast<double>(program_.plan.onSample(domain.end - domain.begin).value_or(0));
    return cut && static_cast<double>(*cut) < kWidestBorder * extent;
  }

  Program &program_;
  const Facts &known_;
  std::vector<Span> &spans_;
  facts::Assumer requiring_;
};

/// `at & (size - 1)` leaves `at` alone between 0 and `size`, if that is a power of two. This spells that test out.
void exposeWrapsByMask(Program &program) {
  const Facts known = program.facts();
  transform(program.nest.body, [&](const Expr &node) {
    for (size_t side = 0; side < 2 && node->op == Op::And && isInteger(node->type); ++side) {
      const Expr &at = node->operands[side], &mask = node->operands[1 - side];
      const Polynomial size = known.residueOf(mask) + 1;
      if (size.terms().size() != 1 || size.asConstant() || !Facts::isUniform(size) || !known.dependsOnAxis(at) ||
          !known.isStable(at))
        continue;
      const Expr wide = cast(Type::I64, known.expand(mask)), zero = integer(Type::I64, 0);
      const Expr carried = wide & (wide + 1);
      if (!program.plan.require(eq(carried, zero), "a size that wraps by a mask is a power of two")) continue;
      return select(both(ge(at, 0), le(at, mask)), at, node);
    }
    return node;
  });
}

} // namespace

void splitBorder(Program &program) {
  Program split = program;
  exposeWrapsByMask(split);
  std::vector<Span> spans;
  for (const Axis &axis : split.nest.axes) spans.push_back(axis.interior);
  simplify(split, [&](const Facts &known) { return Narrower(split, known, spans); });

  bool narrowed = false;
  for (size_t position = 0; position < spans.size(); ++position) {
    Axis &axis = split.nest.axes[position];
    Span &span = spans[position];
    if (span.starts.size() == axis.domain.starts.size() && span.limits.size() == axis.domain.limits.size()) continue;
    if (!split.plan.settle(span, axis.index->name + "_inner"))
      return program.log.decline(Rewrite::SplitBorder, "the launch is all border");
    axis.interior = span;
    narrowed = true;
  }
  if (!narrowed)
    return program.log.decline(Rewrite::SplitBorder, "no test or clamp of an index is limited to a border");
  simplify(split);
  if (split.nest.body.empty()) return program.log.decline(Rewrite::SplitBorder, "the launch is all border");
  split.log.note(Rewrite::SplitBorder);
  program = std::move(split);
}

void keepBorder(Program &program) {
  if (!program.nest.isNarrowed()) program.nest.border = program.nest.body;
}

void makeIndicesExact(Program &program) {
  const Facts known = program.facts();
  const facts::Assumer noWrap = program.plan.requiring(known, kNoWrap);
  Block body = program.nest.body;
  transform(body, [&](const Expr &node) {
    if (!isGlobalAccess(node)) return node;
    const Expr exact = known.assuming(noWrap, [&]() -> Expr {
      const Polynomial assumed = known.offsetOf(node);
      if (assumed == *known.assuming({}, [&] { return std::optional(known.offsetOf(node)); })) return nullptr;
      return known.toExpr(assumed.quotient(node->unit));
    });
    return exact ? withOperands(node, {exact}) : node;
  });
  program.nest.body = std::move(body);
}

} // namespace warpsmith::rewrite
