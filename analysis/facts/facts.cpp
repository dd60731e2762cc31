// From expressions to polynomials and ranges. Proofs about them are in bounds.cpp.
#include "analysis/facts/facts.h"

#include "analysis/ir/walk.h"

#include <algorithm>

namespace warpsmith::facts {
namespace {

using namespace ir;

// These keep hash functions and other long integer chains from growing without bound.
constexpr int kLargestDefinition = 160;
constexpr size_t kMostTerms = 32;
constexpr int64_t kLargestCoefficient = int64_t{1} << 31;

bool isSmall(const Polynomial &value) {
  return value.terms().size() <= kMostTerms && std::ranges::all_of(value.terms(), [](const auto &term) {
           return term.second >= -kLargestCoefficient && term.second <= kLargestCoefficient && term.first.size() <= 6;
         });
}

int nodeCount(const Expr &expr) {
  int count = 0;
  forEachNode(expr, [&](const Expr &) { ++count; });
  return count;
}

} // namespace

Facts::Facts(const Block &body, Context context) : context_(std::move(context)), assigned_(changedIn(body)) {
  for (const Polynomial &fact : context_.nonNegative) narrowParameter(fact);
  for (const auto &[axis, bounds] : context_.axes) bounded_[axis] = {bounds, nextRank_++};
  forEachStmt(body, [&](const Stmt &stmt) { learn(stmt); });
}

void Facts::learn(const Stmt &stmt) {
  if (const auto *loop = stmt.as<For>()) {
    bounded_.erase(loop->counter);
    // A step that may wrap the counter leaves nothing to say about its lower bound.
    const Interval step = rangeOf(loop->step), end = rangeOf(loop->end);
    if (step.low < 1 || (!isSigned(loop->counter->type) && !(end + step + Interval{-1, -1}).fits(loop->counter->type)))
      return;
    Bounds bounds{.range = {rangeOf(loop->begin).low, end.high - 1}};
    bounds.range.high = std::max(bounds.range.low, bounds.range.high);
    if (isStable(loop->begin)) bounds.lower = {valueOf(loop->begin)};
    if (isStable(loop->end)) bounds.upper = {valueOf(loop->end) - 1};
    bounded_[loop->counter] = {std::move(bounds), nextRank_++};
  }
  const auto *declare = stmt.as<Declare>();
  if (!declare || !declare->value || isAssigned(declare->variable) || isFloat(declare->variable->type)) return;
  definitions_.erase(declare->variable);
  ranges_[declare->variable] = rangeOf(declare->value);
  if (!isStable(declare->value)) return;
  if (Expr expanded = expand(declare->value); nodeCount(expanded) <= kLargestDefinition)
    definitions_[declare->variable] = std::move(expanded);
}

Expr Facts::expand(const Expr &expr) const { return substitute(expr, definitions_); }

bool Facts::isStable(const Expr &expr) const {
  return !anyNode(expr, [&](const Expr &node) {
    return node->op == Op::Load ||
           (node->op == Op::Variable && !isMemory(node->variable) && isAssigned(node->variable));
  });
}

bool Facts::isUniform(const Expr &expr) {
  return !anyNode(expr, [](const Expr &node) {
    // The host's floats need not round as the device's do.
    if (isFloat(node->type)) return true;
    // Nor can its signed arithmetic hold such a constant.
    if (node->op == Op::Constant) return node->type == Type::U64 && node->value.bits < 0;
    if (node->op == Op::Variable)
      return node->variable->storage != Storage::Parameter && node->variable->storage != Storage::Buffer;
    return node->op == Op::Load || node->op == Op::Call || node->op == Op::ThreadIdx || node->op == Op::BlockIdx;
  });
}

bool Facts::dependsOnAxis(const Expr &expr) const {
  return anyNode(expand(expr),
                 [&](const Expr &node) { return node->variable && context_.axes.contains(node->variable); });
}

bool Facts::isUniform(const Polynomial &value) {
  return std::ranges::all_of(value.atoms(), [](const Expr &atom) { return isUniform(atom); });
}

Facts::Form Facts::atomFor(const Expr &expr) const { return {Polynomial::of(expand(expr))}; }

Facts::Form Facts::formOf(const Expr &expr) const {
  if (const auto value = integerValue(expr)) {
    const int64_t residue = expr->type == Type::U32 ? static_cast<int32_t>(*value) : *value;
    if (!isSmall(residue)) return atomFor(expr);
    return {residue, residue >= 0 || isSigned(expr->type)};
  }
  if (expr->op == Op::Variable) {
    const auto found = definitions_.find(expr->variable);
    return found == definitions_.end() ? atomFor(expr) : formOf(found->second);
  }
  if (expr->op == Op::Cast) return formOfCast(expr);
  try {
    Form form = formOfArithmetic(expr);
    if (isSmall(form.value)) return form;
  } catch (const std::overflow_error &) {
    return atomFor(expr);
  }
  return atomFor(expr);
}

Facts::Form Facts::formOfArithmetic(const Expr &expr) const {
  const Op op = expr->op;
  const std::vector<Expr> &operands = expr->operands;
  if (op == Op::Shl) {
    const auto count = integerValue(operands[1]);
    if (count && *count >= 0 && *count < 31) return {residueOf(operands[0]) * (int64_t{1} << *count), false};
  }
  if (op == Op::Call && (expr->name == "__umul24" || expr->name == "__mul24")) {
    const Interval low24 = isSigned(expr->type) ? Interval{-(1 << 23), (1 << 23) - 1} : Interval{0, (1 << 24) - 1};
    const Polynomial a = residueOf(operands[0]), b = residueOf(operands[1]);
    if (staysWithin(a, low24) && staysWithin(b, low24)) return {a * b, false};
  }
  if (op != Op::Neg && op != Op::Add && op != Op::Sub && op != Op::Mul) return atomFor(expr);

  const Form a = formOf(operands.front()), b = op == Op::Neg ? a : formOf(operands.back());
  const auto isExact = [&](const Form &form) { return form.exact || rangeOf(form.value).fits(expr->type); };
  // The program may not overflow a signed type.
  const bool exact = isSigned(expr->type) && isExact(a) && isExact(b);
  if (op == Op::Neg) return {-a.value, exact};
  if (op == Op::Mul) return {a.value * b.value, exact};
  return {op == Op::Add ? a.value + b.value : a.value - b.value, exact};
}

Facts::Form Facts::formOfCast(const Expr &expr) const {
  const Expr &operand = expr->operands[0];
  if (!isInteger(operand->type) || !isInteger(expr->type)) return atomFor(expr);
  const bool preserves = Interval::of(operand->type).fits(expr->type);
  if (sizeOf(expr->type) > sizeOf(operand->type)) return {valueOf(operand), preserves};
  return {residueOf(operand), false};
}

bool Facts::staysWithin(const Polynomial &value, const Interval &range) const {
  const Interval known = rangeOf(value);
  // No 64-bit limit can be stated in 64 bits, so a nearer one stands in for it.
  constexpr Wide kFar = Wide{1} << 62;
  return (known.low >= range.low || holdsNonNegative(value - static_cast<int64_t>(std::max(range.low, -kFar)))) &&
         (known.high <= range.high || holdsNonNegative(static_cast<int64_t>(std::min(range.high, kFar)) - value));
}

Polynomial Facts::residueOf(const Expr &expr) const { return formOf(expr).value; }

Polynomial Facts::valueOf(const Expr &expr) const {
  const size_t commitments = pending_.size();
  Form form = formOf(expr);
  if (form.exact || staysWithin(form.value, Interval::of(expr->type))) return std::move(form.value);
  pending_.resize(commitments);
  if (const auto residue = form.value.asConstant(); residue && sizeOf(expr->type) < 8)
    return Scalar::ofInteger(expr->type, *residue).bits;
  // A signed sum cannot wrap, whatever its operands did on their way.
  if (isSigned(expr->type) && (expr->op == Op::Add || expr->op == Op::Sub || expr->op == Op::Mul)) {
    const Polynomial a = valueOf(expr->operands[0]), b = valueOf(expr->operands[1]);
    if (isSmall(a) && isSmall(b))
      if (Polynomial exact = expr->op == Op::Mul ? a * b : expr->op == Op::Add ? a + b : a - b; isSmall(exact))
        return exact;
  }
  return atomFor(expr).value;
}

Polynomial Facts::offsetOf(const Expr &load) const {
  const Expr &index = load->operands[0];
  // Addresses themselves wrap at 64 bits.
  return (sizeOf(index->type) == 8 ? residueOf(index) : valueOf(index)) * load->unit;
}

Interval Facts::rangeOfVariable(const Var &variable) const {
  if (const auto found = bounded_.find(variable); found != bounded_.end()) return found->second.first.range;
  if (const auto found = ranges_.find(variable); found != ranges_.end()) return found->second;
  return Interval::of(isMemory(variable) ? Type::U64 : variable->type);
}

void Facts::narrowParameter(const Polynomial &fact) {
  const auto &[monomial, coefficient] = *fact.terms().begin();
  const int64_t offset = fact.constantTerm();
  const bool alone = monomial.size() == 1 && fact.terms().size() == (offset == 0 ? 1U : 2U);
  if (!alone || monomial[0]->op != Op::Variable) return;
  Interval range = rangeOf(monomial[0]);
  if (coefficient == 1) range.low = std::max<Wide>(range.low, -offset);
  if (coefficient == -1) range.high = std::min<Wide>(range.high, offset);
  ranges_[monomial[0]->variable] = range;
}

Interval Facts::rangeOf(const Expr &expr) const {
  if (expr->op == Op::Variable) return rangeOfVariable(expr->variable);
  std::vector<Interval> operands;
  if (isInteger(expr->type) && expr->op != Op::Load)
    for (const Expr &operand : expr->operands) operands.push_back(rangeOf(operand));
  return rangeOfNode(*expr, operands);
}

Interval Facts::rangeOf(const Polynomial &value) const {
  Interval sum;
  for (const auto &[monomial, coefficient] : value.terms()) {
    Interval product{coefficient, coefficient};
    for (const Expr &atom : monomial) product = product * rangeOf(atom);
    sum = sum + product;
  }
  return sum;
}

} // namespace warpsmith::facts
