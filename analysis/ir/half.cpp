#include "analysis/ir/half.h"

#include "support/text.h"

namespace warpsmith::ir {
namespace {

constexpr std::string_view kBeforeFormat = " of ";

} // namespace

// The format is part of the name, so that no pass takes one overload for another.
Expr halfCall(Type format, Type result, std::string_view function, std::vector<Expr> arguments) {
  return call(result, concat(function, kBeforeFormat, spelling(format)), std::move(arguments));
}

std::optional<HalfCall> asHalfCall(const Expr &node) {
  const size_t split = node->name.find(kBeforeFormat);
  if (node->op != Op::Call || split == std::string::npos) return std::nullopt;
  return HalfCall{narrowFloatSpelled(node->name.substr(split + kBeforeFormat.size())).value(),
                  node->name.substr(0, split)};
}

std::string fromBits(Type type, const std::string &bits, const std::string &helpers) {
  if (!isNarrowFloat(type)) return bits;
  // A value that was only just turned into bits is taken as it was, if those brackets belong together.
  const std::string wrapped = toBits(type, "", helpers), opening = wrapped.substr(0, wrapped.size() - 1);
  size_t end = opening.size();
  for (int depth = 1; bits.starts_with(opening) && depth > 0 && end < bits.size(); ++end)
    depth += static_cast<int>(bits[end] == '(') - static_cast<int>(bits[end] == ')');
  if (bits.starts_with(opening) && end == bits.size()) return bits.substr(opening.size(), end - opening.size() - 1);
  if (type == Type::F16 || type == Type::BF16)
    return concat(type == Type::F16 ? "__ushort_as_half(" : "__ushort_as_bfloat16(", bits, ")");
  return concat(helpers, "::bits_as<", spelling(type), ">(", bits, ")");
}

std::string toBits(Type type, const std::string &value, const std::string &helpers) {
  if (!isNarrowFloat(type)) return value;
  if (type == Type::F16 || type == Type::BF16)
    return concat(type == Type::F16 ? "__half_as_ushort(" : "__bfloat16_as_ushort(", value, ")");
  return concat(helpers, "::bits_as<", spelling(carrierOf(type)), ", ", spelling(type), ">(", value, ")");
}

} // namespace warpsmith::ir
