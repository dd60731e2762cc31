#include "rewriters/loops/bit_forms.h"

#include "analysis/ir/evaluate.h"

#include <algorithm>
#include <bit>

namespace warpsmith::rewrite {
namespace {

using namespace ir;
using MaybeForm = std::optional<BitForm>;

constexpr int kWidestForm = 50;

/// Keeps the binary digits in `mask` and inverts those in `flips`. Each bit of the index must have a digit to itself.
MaybeForm editDigits(const BitForm &form, int64_t mask, int64_t flips) {
  int64_t taken = form.lowest();
  BitForm result{(taken & mask) ^ flips};
  for (int bit = 0; bit < BitForm::kBits; ++bit) {
    const int64_t weight = form.weights.at(bit), digit = std::abs(weight);
    if (weight == 0) continue;
    if (!std::has_single_bit(static_cast<uint64_t>(digit)) || (taken & digit) != 0) return std::nullopt;
    taken |= digit;
    if ((mask & digit) == 0) continue;
    const bool falls = (weight < 0) != ((flips & digit) != 0);
    result.weights.at(bit) = falls ? -digit : digit;
    result.constant = falls ? result.constant | digit : result.constant & ~digit;
  }
  return result;
}

/// The digits that may be set in it.
std::optional<int64_t> digitsOf(const BitForm &form) {
  return editDigits(form, -1, 0) ? std::optional(form.highest()) : std::nullopt;
}

MaybeForm bitwise(Op op, const BitForm &form, const BitForm &other) {
  if (form.isConstant() && !other.isConstant()) return bitwise(op, other, form);
  if (other.isConstant())
    return editDigits(form,
                      op == Op::And  ? other.constant
                      : op == Op::Or ? ~other.constant
                                     : -1,
                      op == Op::And ? 0 : other.constant);
  const std::optional<int64_t> own = digitsOf(form), others = digitsOf(other);
  if (!own || !others || (*own & *others) != 0) return std::nullopt;
  return op == Op::And ? BitForm() : addScaled(form, other, 1);
}

MaybeForm divided(const BitForm &form, int64_t divisor, bool givesRest) {
  if (form.lowest() < 0 || divisor < 1 || !std::has_single_bit(static_cast<uint64_t>(divisor))) return std::nullopt;
  MaybeForm result = editDigits(form, givesRest ? divisor - 1 : -divisor, 0);
  if (!result || givesRest) return result;
  result->constant /= divisor;
  for (int64_t &weight : result->weights) weight /= divisor;
  return result;
}

MaybeForm compared(Op op, const BitForm &left, const BitForm &right) {
  const MaybeForm gap = addScaled(left, right, -1);
  if (!gap) return std::nullopt;
  const int64_t low = gap->lowest(), high = gap->highest();
  const auto decide = [](bool holds, bool fails) { return holds || fails ? MaybeForm({holds}) : std::nullopt; };
  switch (op) {
  case Op::Lt: return decide(high < 0, low >= 0);
  case Op::Le: return decide(high <= 0, low > 0);
  case Op::Gt: return decide(low > 0, high <= 0);
  case Op::Ge: return decide(low >= 0, high < 0);
  case Op::Eq: return decide(low == 0 && high == 0, low > 0 || high < 0);
  case Op::Ne: return decide(low > 0 || high < 0, low == 0 && high == 0);
  default: return high <= 0 || low >= 0 ? MaybeForm((high <= 0) == (op == Op::Min) ? left : right) : std::nullopt;
  }
}

MaybeForm exactResult(const Node &node, const BitForm &left, const BitForm &right) {
  const bool isCount = right.isConstant() && right.constant >= 0 && right.constant < 32;
  switch (node.op) {
  case Op::Cast: return node.type == Type::Bool ? compared(Op::Ne, left, {}) : left;
  case Op::Neg: return addScaled({}, left, -1);
  case Op::Add: return addScaled(left, right, 1);
  case Op::Sub: return addScaled(left, right, -1);
  case Op::Mul:
    return right.isConstant()  ? addScaled({}, left, right.constant)
           : left.isConstant() ? addScaled({}, right, left.constant)
                               : std::nullopt;
  case Op::Shl: return isCount ? addScaled({}, left, int64_t{1} << right.constant) : std::nullopt;
  case Op::Shr: return isCount ? divided(left, int64_t{1} << right.constant, false) : std::nullopt;
  case Op::Div:
  case Op::Rem: return right.isConstant() ? divided(left, right.constant, node.op == Op::Rem) : std::nullopt;
  case Op::And:
  case Op::Or:
  case Op::Xor: return bitwise(node.op, left, right);
  case Op::Min:
  case Op::Max: return compared(node.op, left, right);
  default: return isComparison(node.op) ? compared(node.op, left, right) : std::nullopt;
  }
}

/// A U64 constant beyond the largest long long is held as a negative one, which only a mask may be.
bool isUsable(const BitForm &form, Type type, Op op) {
  return op == Op::And || (std::max(-(form.lowest() / 2), form.highest() / 2) < int64_t{1} << kWidestForm &&
                           (isSigned(type) || form.lowest() >= 0));
}

} // namespace

int64_t BitForm::lowest() const {
  int64_t sum = constant;
  for (const int64_t weight : weights) sum += std::min<int64_t>(weight, 0);
  return sum;
}

int64_t BitForm::highest() const {
  int64_t sum = constant;
  for (const int64_t weight : weights) sum += std::max<int64_t>(weight, 0);
  return sum;
}

MaybeForm addScaled(const BitForm &first, const BitForm &second, int64_t factor) {
  BitForm sum = first;
  const auto add = [&](int64_t &total, int64_t term) {
    return !__builtin_mul_overflow(term, factor, &term) && !__builtin_add_overflow(total, term, &total) &&
           total < int64_t{1} << kWidestForm && total > -(int64_t{1} << kWidestForm);
  };
  for (int bit = 0; bit < BitForm::kBits; ++bit)
    if (!add(sum.weights.at(bit), second.weights.at(bit))) return std::nullopt;
  return add(sum.constant, second.constant) ? MaybeForm(sum) : std::nullopt;
}

MaybeForm applyToForms(const Node &node, std::span<const BitForm> operands) {
  if (operands.empty() || isFloat(node.type)) return std::nullopt;
  std::vector<Scalar> constants;
  for (const BitForm &operand : operands)
    if (operand.isConstant()) constants.push_back({node.operands[constants.size()]->type, operand.constant});
  if (constants.size() == operands.size()) {
    const std::optional<Scalar> folded = fold(node, constants);
    return folded ? MaybeForm({folded->bits}) : std::nullopt;
  }
  for (size_t at = 0; at < operands.size(); ++at)
    if (!isUsable(operands[at], node.operands[at]->type, node.op)) return std::nullopt;
  const MaybeForm result = exactResult(node, operands.front(), operands.back());
  const auto fits = [&](int64_t value) {
    return Scalar::ofInteger(node.type, value).bits == value && (isSigned(node.type) || value >= 0);
  };
  return result && fits(result->lowest()) && fits(result->highest()) ? result : std::nullopt;
}

} // namespace warpsmith::rewrite
