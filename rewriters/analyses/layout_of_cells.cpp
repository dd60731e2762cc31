#include "rewriters/analyses/layout_of_cells.h"

#include "rewriters/core/simplify_expr.h"

#include <algorithm>
#include <llvm/Support/MathExtras.h>
#include <numeric>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Non-negative for the same integers, but with the least coefficients, as the conditions in a kernel have them.
Polynomial inLowestTerms(const Polynomial &slack) {
  const int64_t offset = slack.constantTerm(), common = (slack - offset).content();
  if (common <= 1) return slack;
  return (slack - offset).quotient(common) + llvm::divideFloorSigned(offset, common);
}

/// The only digit with which lower ones that reach up to `span` could make up `value`, if its terms show that.
std::optional<Polynomial> evidentDigit(const Polynomial &value, int64_t stride, int64_t span, const Prover &prover) {
  const int64_t offset = value.constantTerm();
  const Polynomial multiples = (value - offset).quotient(stride);
  for (const int64_t carry : {0, 1, -1, 2, -2}) {
    Polynomial digit = multiples + offset / stride + carry;
    const Polynomial rest = value - digit * stride;
    if (prover.holds(inLowestTerms(stride - 1 - rest)) && prover.holds(inLowestTerms(rest + stride - 1 - span)))
      return digit;
  }
  return std::nullopt;
}

Polynomial dividedDigit(const Polynomial &value, int64_t stride, const Facts &known) {
  const int64_t common = std::gcd(value.content(), stride);
  const Polynomial numerator = value.quotient(common);
  return common == stride ? numerator : Polynomial::of(known.toExpr(numerator) / (stride / common));
}

int quotientsIn(const Expr &expr) {
  int count = 0;
  forEachNode(expr, [&](const Expr &node) { count += isQuotient(node) ? 1 : 0; });
  return count;
}

} // namespace

std::vector<Expr> CellLayout::Solution::tests(const Facts &known) const {
  std::vector<Expr> all;
  for (const Polynomial &slack : slacks)
    if (!known.provesNonNegative(slack)) all.push_back(ge(known.toExpr(inLowestTerms(slack)), 0));
  return all;
}

Expr CellLayout::Solution::appliedTo(const Expr &expr, const Facts &known) const {
  return transform(substitute(expr, indices), [&](const Expr &node) {
    if ((node->op != Op::Add && node->op != Op::Sub) || !isInteger(node->type) || quotientsIn(node) == 0) return node;
    const Expr gathered = cast(node->type, known.toExpr(known.residueOf(node)));
    return quotientsIn(gathered) < quotientsIn(node) ? gathered : node;
  });
}

std::optional<CellLayout> CellLayout::of(const Polynomial &offset, const VarMap<facts::Interval> &indices) {
  CellLayout layout{.base = offset};
  VarSet all;
  for (const auto &[index, range] : indices) {
    const auto stride = offset.coefficientOf(ref(index)).value_or(Polynomial::of(index)).asConstant();
    if (!stride) return std::nullopt;
    const auto first = static_cast<int64_t>(*stride < 0 ? range.high : range.low);
    const auto count = static_cast<int64_t>(range.high - range.low + 1);
    layout.base = layout.base.replaced(ref(index), first);
    all.insert(index);
    if (count == 1)
      layout.pinned[index] = first;
    else if (*stride == 0)
      layout.repeated.insert(index);
    else
      layout.digits.push_back({index, std::abs(*stride), count, first, *stride < 0 ? -1 : 1});
  }
  std::ranges::stable_sort(layout.digits, std::greater(), &Digit::stride);
  for (size_t at = 0; at < layout.digits.size(); ++at)
    if (layout.digits[at].stride <= layout.span(at + 1)) return std::nullopt;
  if (layout.base.mentions(all)) return std::nullopt;
  return layout;
}

CellLayout CellLayout::alignedWith(const CellLayout &other) const {
  CellLayout aligned = *this;
  for (const Digit &model : other.digits) {
    if (!aligned.pinned.contains(model.index)) continue;
    const auto at =
        std::ranges::find_if(aligned.digits, [&](const Digit &digit) { return digit.stride <= model.stride; });
    if (model.stride <= aligned.span(at - aligned.digits.begin())) continue;
    aligned.digits.insert(at, {model.index, model.stride, 1, aligned.pinned.at(model.index), model.direction});
    aligned.pinned.erase(model.index);
  }
  return aligned;
}

int64_t CellLayout::span(size_t fromDigit) const {
  int64_t distance = 0;
  for (size_t at = fromDigit; at < digits.size(); ++at) distance += digits[at].stride * (digits[at].count - 1);
  return distance;
}

CellLayout::Solution CellLayout::solve(const Polynomial &offset, const Facts &known, const Prover &prover) const {
  Solution solution;
  for (const auto &[index, value] : pinned) solution.indices[index] = integer(Type::I32, value);
  Polynomial rest = offset - base;
  // As between two members of a struct.
  int64_t grain = (rest - rest.constantTerm()).content();
  for (const Digit &digit : digits) grain = std::gcd(grain, digit.stride);
  if (grain > 0 && rest.constantTerm() % grain != 0) return {{-1}};
  // If set, `rest` is a remainder of this.
  std::optional<int64_t> below;
  for (size_t at = 0; at < digits.size(); ++at) {
    const Digit &digit = digits[at];
    std::optional<Polynomial> number = below ? std::nullopt : evidentDigit(rest, digit.stride, span(at + 1), prover);
    if (number) {
      solution.slacks.insert(solution.slacks.end(), {*number, digit.count - 1 - *number});
    } else {
      if (!below) solution.slacks.push_back(rest);
      if (!below || *below > digit.count * digit.stride)
        solution.slacks.push_back(digit.count * digit.stride - 1 - rest);
      number = dividedDigit(rest, digit.stride, known);
      below = digit.stride;
    }
    solution.indices[digit.index] = cast(Type::I32, known.toExpr(digit.first + digit.direction * *number));
    rest = rest - *number * digit.stride;
  }
  solution.slacks.insert(solution.slacks.end(), {rest, -rest});
  return solution;
}

Polynomial sharedOffsetOf(const Expr &access, const Facts &known) {
  // An index that is within shared memory has not wrapped, unless it comes from beyond an int's range.
  const Polynomial residue = known.residueOf(access->operands[0]);
  const bool isExact = sizeOf(access->operands[0]->type) >= 4 && known.rangeOf(residue).fits(Type::I32);
  Polynomial offset = isExact ? residue * access->unit : known.offsetOf(access);
  const std::vector<Expr> atoms = offset.atoms();
  for (const Expr &row : atoms) {
    const int64_t length = isQuotient(row) && divisorOf(row) ? integerValue(divisorOf(row)).value_or(0) : 0;
    const Polynomial index = length > 0 ? known.valueOf(row->operands[0]) : -1;
    if (!known.provesNonNegative(index)) continue;
    for (const Expr &column : atoms) {
      if (isQuotient(column) || !divisorOf(column) || integerValue(divisorOf(column)) != length ||
          known.valueOf(column->operands[0]) != index)
        continue;
      const Polynomial whole = offset.replaced(column, index - Polynomial::of(row) * length);
      if (!whole.hasAtom(row)) offset = whole;
    }
  }
  return offset;
}

} // namespace warpsmith::rewrite
