#include "rewriters/core/launch_plan.h"

#include <algorithm>
#include <cmath>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// `value >= 0`, with each term on the side where it is positive.
Expr nonNegativeTest(const Polynomial &value) {
  Polynomial larger, smaller;
  for (const auto &[monomial, coefficient] : value.terms())
    (coefficient > 0 ? larger : smaller) =
        (coefficient > 0 ? larger : smaller) + Polynomial(monomial, std::abs(coefficient));
  const bool strict = smaller.constantTerm() == 1;
  if (strict) smaller = smaller - 1;
  if (larger.asConstant()) return binary(strict ? Op::Lt : Op::Le, hostExpr(smaller), hostExpr(larger));
  return binary(strict ? Op::Gt : Op::Ge, hostExpr(larger), hostExpr(smaller));
}

/// Drops the candidates that another always beats. `sign` is 1 to keep the greatest, -1 the least.
std::vector<Polynomial> contenders(std::vector<Polynomial> candidates, int sign, const Facts &known) {
  for (size_t i = candidates.size(); i-- > 0;) {
    const bool beaten = std::ranges::any_of(candidates, [&](const Polynomial &other) {
      return &other != &candidates[i] && known.provesNonNegative((other - candidates[i]) * sign);
    });
    if (beaten) candidates.erase(candidates.begin() + static_cast<ptrdiff_t>(i));
  }
  return candidates;
}

/// Of bounds that differ by a constant, keeps the greatest if `sign` is 1 and the least if it is -1.
void keepTightest(std::vector<Polynomial> &bounds, int sign) {
  std::vector<Polynomial> kept;
  for (const Polynomial &bound : bounds) {
    const auto rival =
        std::ranges::find_if(kept, [&](const Polynomial &other) { return (bound - other).asConstant().has_value(); });
    if (rival == kept.end())
      kept.push_back(bound);
    else if ((bound - *rival).constantTerm() * sign > 0)
      *rival = bound;
  }
  bounds = std::move(kept);
}

Expr extreme(Op op, const std::vector<Polynomial> &candidates) {
  Expr result = hostExpr(candidates.front());
  for (size_t i = 1; i < candidates.size(); ++i) result = binary(op, result, hostExpr(candidates[i]));
  return result;
}

/// What must hold, in this order, for the host to compute a value as the analysis understands it. The device may
/// divide or shift under a guard that the host does not see, and a huge 64-bit value would overflow or turn negative.
std::vector<Expr> needsOf(const Expr &value) {
  constexpr int64_t kLargestSize = 0xffffffff;
  std::vector<Expr> needs;
  for (const Expr &operand : value->operands) std::ranges::move(needsOf(operand), std::back_inserter(needs));
  const auto need = [&](const Expr &operand, Op op, int64_t limit) {
    if (!integerValue(operand)) needs.push_back(binary(op, operand, integer(operand->type, limit)));
  };
  const auto isAddress = [](const Expr &node) { return node->variable && isMemory(node->variable); };
  if (value->op == Op::Div || value->op == Op::Rem) need(value->operands[1], Op::Gt, 0);
  if (value->op == Op::Shl || value->op == Op::Shr)
    need(cast(Type::U64, value->operands[1]), Op::Lt, 8L * sizeOf(value->type));
  if (value->op == Op::Cast && value->type == Type::I64 && value->operands[0]->type == Type::U64 &&
      !anyNode(value, isAddress))
    need(value->operands[0], Op::Le, kLargestSize);
  if (value->op == Op::Variable && value->type == Type::I64 && value->variable->argument >= 0) {
    need(value, Op::Le, kLargestSize);
    need(value, Op::Ge, -kLargestSize);
  }
  return needs;
}

/// The largest product of constants in any term.
double largestFactor(const Expr &value) {
  if (const auto number = integerValue(value)) return std::abs(static_cast<double>(*number));
  if (value->op == Op::Mul) return largestFactor(value->operands[0]) * largestFactor(value->operands[1]);
  double largest = 1;
  for (const Expr &operand : value->operands) largest = std::max(largest, largestFactor(operand));
  return largest;
}

/// A hash's multipliers take a polynomial past 64 bits, where the launcher's arithmetic would not be the analysis's.
bool mayOverflow(const Expr &node, const Sample &sample) {
  constexpr double kLargestFactor = 0x1p36, kLargestProduct = 0x1p60;
  if (node->op != Op::Mul || node->type != Type::I64) return false;
  const auto sampled = [&](const Expr &factor) {
    return static_cast<double>(evaluate(factor, sample).value_or(Scalar()).bits);
  };
  return largestFactor(node) > kLargestFactor ||
         std::abs(sampled(node->operands[0]) * sampled(node->operands[1])) > kLargestProduct;
}

bool isComputable(const Expr &value, const Sample &sample) {
  if (anyNode(value, [&](const Expr &node) { return mayOverflow(node, sample); })) return false;
  const auto holds = [&](const Expr &need) { return evaluate(need, sample).value_or(Scalar()).bits != 0; };
  return std::ranges::all_of(needsOf(value), holds) && evaluate(value, sample);
}

} // namespace

std::optional<int64_t> LaunchPlan::onSample(const Polynomial &uniform) const {
  const Expr value = hostExpr(uniform);
  return isComputable(value, sample) ? std::optional(evaluate(value, sample)->bits) : std::nullopt;
}

void LaunchPlan::addCheck(const Expr &condition, const std::string &purpose) {
  const bool repeated = std::ranges::any_of(
      steps, [&](const HostStep &other) { return !other.variable && same(other.value, condition); });
  const bool isConstant = evaluate(condition, [](const Expr &) { return std::nullopt; }).has_value();
  if (!repeated && !isConstant) steps.push_back({.value = condition, .purpose = purpose});
}

void LaunchPlan::guardComputation(const Expr &value) {
  const Facts known({}, {.nonNegative = nonNegative_});
  for (const Expr &need : needsOf(value)) {
    const bool isDivisorKnown = need->op == Op::Gt && known.provesNonNegative(known.valueOf(need->operands[0]) -
                                                                              known.valueOf(need->operands[1]) - 1);
    if (!isDivisorKnown) addCheck(need, "the launcher can compute with the arguments");
  }
}

bool LaunchPlan::require(const Expr &condition, const std::string &purpose) {
  if ((condition->op != Op::Call && !isComputable(condition, sample)) || !runStep({.value = condition}, sample))
    return false;
  guardComputation(condition);
  addCheck(condition, purpose);
  return true;
}

bool LaunchPlan::requireNonNegative(const Polynomial &uniform, const std::string &purpose) {
  if (Facts({}, {.nonNegative = nonNegative_}).provesNonNegative(uniform)) return true;
  if (!require(nonNegativeTest(uniform), purpose)) return false;
  know(uniform);
  return true;
}

void LaunchPlan::know(const Polynomial &nonNegative) {
  if (!nonNegative.asConstant() && std::ranges::find(nonNegative_, nonNegative) == nonNegative_.end())
    nonNegative_.push_back(nonNegative);
}

facts::Assumer LaunchPlan::requiring(const Facts &known, const std::string &purpose) {
  return [this, &known, purpose](const Polynomial &value) -> facts::Commitment {
    // Past this a launcher is no longer readable, and each proof has too many facts to try.
    constexpr size_t kMostSteps = 100;
    if (steps.size() > kMostSteps) return {};
    std::vector<Polynomial> needed;
    const auto note = [&](const Polynomial &uniform) -> facts::Commitment {
      if (!Facts::isUniform(uniform) || onSample(uniform).value_or(-1) < 0) return {};
      return [&needed, uniform] { needed.push_back(uniform); };
    };
    const auto condition = known.assuming(note, [&] { return known.sufficientCondition(value, nullptr); });
    if (!condition || !note(*condition)) return {};
    needed.push_back(*condition);
    return [this, needed, purpose] {
      for (const Polynomial &uniform : needed)
        if (!requireNonNegative(uniform, purpose)) throw std::logic_error("an assumption fails on its own sample");
    };
  };
}

Polynomial LaunchPlan::unwrappedOffsetOf(const Expr &load, const Facts &known) {
  return *known.assuming(requiring(known, "an index does not wrap"),
                         [&] { return std::optional(known.offsetOf(load)); });
}

Polynomial LaunchPlan::define(const std::string &name, const Expr &value) {
  Polynomial plain = Facts({}, {}).valueOf(value);
  const std::vector<Expr> atoms = plain.atoms();
  if (atoms.empty() || (plain == Polynomial::of(atoms[0]) && atoms[0]->operands.empty())) return plain;
  return Polynomial::of(this->name(name, value));
}

Var LaunchPlan::name(const std::string &name, const Expr &value) {
  const HostStep step{.variable = makeVariable({.name = name, .type = Type::I64, .storage = Storage::Parameter}),
                      .value = cast(Type::I64, value)};
  if (!isComputable(step.value, sample) || !runStep(step, sample))
    throw std::runtime_error("a bound of the loop nest cannot be computed for this launch");
  guardComputation(step.value);
  steps.push_back(step);
  return step.variable;
}

bool LaunchPlan::settle(Span &span, const std::string &name) {
  const Facts known({}, {.nonNegative = nonNegative_});
  keepTightest(span.starts, 1);
  keepTightest(span.limits, -1);
  const auto bound = [&](Polynomial &current, const std::vector<Polynomial> &all, Op op, const char *suffix) {
    const int sign = op == Op::Max ? 1 : -1;
    std::vector<Polynomial> candidates{current};
    candidates.insert(candidates.end(), all.begin(), all.end());
    candidates = contenders(std::move(candidates), sign, known);
    current = define(name + suffix, extreme(op, candidates));
    for (const Polynomial &candidate : all) know((current - candidate) * sign);
  };
  bound(span.begin, span.starts, Op::Max, "_begin");
  bound(span.end, span.limits, Op::Min, "_end");
  if (!requireNonNegative(span.end - span.begin - 1, "there is work")) return false;
  for (const Polynomial &fact : {span.begin, span.end - 1, kLongestAxis - span.begin, kLongestAxis - span.end})
    know(fact);
  for (const Polynomial &limit : span.limits)
    for (const Polynomial &start : span.starts) know(limit - start - 1);
  return true;
}

Expr hostExpr(const Polynomial &uniform) { return Facts::toWideExpr(uniform); }

} // namespace warpsmith::rewrite
