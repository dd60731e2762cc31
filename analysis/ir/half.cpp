#include "analysis/ir/half.h"

#include "support/text.h"

namespace warpsmith::ir {
namespace {

constexpr std::string_view kBeforeFormat = " of ";

} // namespace

const HalfFormat *halfFormatOf(std::string_view type) {
  return type == kHalf.type ? &kHalf : type == kBfloat16.type ? &kBfloat16 : nullptr;
}

// The format is part of the name, so that no pass takes one overload for another.
Expr halfCall(const HalfFormat &format, Type result, std::string_view function, std::vector<Expr> arguments) {
  return call(result, concat(function, kBeforeFormat, format.type), std::move(arguments));
}

std::optional<HalfCall> asHalfCall(const Expr &node) {
  const size_t split = node->name.find(kBeforeFormat);
  if (node->op != Op::Call || split == std::string::npos) return std::nullopt;
  return HalfCall{halfFormatOf(node->name.substr(split + kBeforeFormat.size())), node->name.substr(0, split)};
}

} // namespace warpsmith::ir
