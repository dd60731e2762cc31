#include "analysis/facts/interval.h"

#include <algorithm>

namespace warpsmith::facts {
namespace {

using namespace ir;

// Far beyond every type's range, and far enough from Wide's own for sums.
constexpr Wide kHuge = Wide{1} << 110;

Wide saturatingProduct(Wide a, Wide b) {
  Wide product = 0;
  if (__builtin_mul_overflow(a, b, &product)) return (a < 0) == (b < 0) ? kHuge : -kHuge;
  return std::clamp(product, -kHuge, kHuge);
}

Interval negated(const Interval &a) { return {-a.high, -a.low}; }

Wide allBitsUpTo(Wide value) {
  Wide mask = 0;
  while (mask < value) mask = mask * 2 + 1;
  return mask;
}

Interval rangeOfBuiltin(const Node &node) {
  const Wide blocks = node.dimension == 0 ? 0x7fffffff : 65535, threads = node.dimension == 2 ? 64 : 1024;
  switch (node.op) {
  case Op::ThreadIdx: return {0, threads - 1};
  case Op::BlockIdx: return {0, blocks - 1};
  case Op::BlockDim: return {1, threads};
  default: return {1, blocks};
  }
}

Interval rangeOfTable(const Node &node) {
  const Variable &table = *node.variable;
  if (table.storage != Storage::Table || table.type != node.type || node.type == Type::U64 || table.initial.empty())
    return Interval::of(node.type);
  const auto [low, high] = std::ranges::minmax(table.initial, {}, &Scalar::bits);
  return {low.bits, high.bits};
}

/// The mathematical result's range, which may exceed the type's.
std::optional<Interval> rangeOfArithmetic(Op op, const Interval &a, const Interval &b) {
  const bool natural = a.low >= 0 && b.low >= 0, shiftable = b.within({0, 63});
  switch (op) {
  case Op::Neg: return negated(a);
  case Op::Add: return a + b;
  case Op::Sub: return a + negated(b);
  case Op::Mul: return a * b;
  case Op::Min: return Interval{std::min(a.low, b.low), std::min(a.high, b.high)};
  case Op::Max: return Interval{std::max(a.low, b.low), std::max(a.high, b.high)};
  case Op::Div:
    if (b.low < 1) break;
    return Interval{std::min(a.low / b.low, a.low / b.high), std::max(a.high / b.low, a.high / b.high)};
  case Op::Rem:
    if (b.low < 1) break;
    return Interval{std::clamp<Wide>(a.low, 1 - b.high, 0), std::clamp<Wide>(a.high, 0, b.high - 1)};
  case Op::Shl:
    if (!shiftable) break;
    return a * Interval{Wide{1} << b.low, Wide{1} << b.high};
  case Op::Shr:
    if (!shiftable) break;
    return Interval{std::min(a.low >> b.low, a.low >> b.high), std::max(a.high >> b.low, a.high >> b.high)};
  case Op::And:
    if (a.low < 0 && b.low < 0) break;
    return Interval{0, std::min(a.low < 0 ? kHuge : a.high, b.low < 0 ? kHuge : b.high)};
  case Op::Or:
  case Op::Xor:
    if (!natural) break;
    return Interval{0, allBitsUpTo(std::max(a.high, b.high))};
  default: break;
  }
  return std::nullopt;
}

} // namespace

Interval Interval::of(Type type) {
  if (type == Type::Bool) return {0, 1};
  if (!isInteger(type)) return {-kHuge, kHuge};
  const Wide count = Wide{1} << (8 * sizeOf(type));
  return isSigned(type) ? Interval{-count / 2, count / 2 - 1} : Interval{0, count - 1};
}

Interval operator+(const Interval &a, const Interval &b) { return {a.low + b.low, a.high + b.high}; }

Interval operator*(const Interval &a, const Interval &b) {
  const auto [low, high] = std::minmax({saturatingProduct(a.low, b.low), saturatingProduct(a.low, b.high),
                                        saturatingProduct(a.high, b.low), saturatingProduct(a.high, b.high)});
  return {low, high};
}

Interval hull(const Interval &a, const Interval &b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }
Interval rangeOfNode(const Node &node, std::span<const Interval> operands) {
  const Interval whole = Interval::of(node.type);
  if (!isInteger(node.type)) return whole;
  if (isBuiltin(node.op)) return rangeOfBuiltin(node);
  if (node.op == Op::Load) return rangeOfTable(node);
  if (node.op == Op::Constant) {
    const Wide value = node.type == Type::U64 ? Wide{static_cast<uint64_t>(node.value.bits)} : Wide{node.value.bits};
    return {value, value};
  }
  if (operands.empty()) return whole;
  const Interval &first = operands.front();
  std::optional<Interval> range;
  if (node.op == Op::Select)
    range = hull(operands[1], operands[2]);
  else if (node.op == Op::Cast)
    range = first;
  else if (node.op == Op::Call && node.name == "abs")
    range = Interval{0, std::max(first.high, -first.low)};
  else
    range = rangeOfArithmetic(node.op, first, operands.back());
  return range && range->within(whole) ? *range : whole;
}

} // namespace warpsmith::facts
