#include "analysis/ir/half.h"

#include "support/text.h"

namespace warpsmith::ir {

const HalfFormat *halfFormatOf(std::string_view type) {
  return type == kHalf.type ? &kHalf : type == kBfloat16.type ? &kBfloat16 : nullptr;
}

// The format is part of the name, so that no pass takes one overload for another.
Expr halfCall(const HalfFormat &format, Type result, std::string_view function, std::vector<Expr> arguments) {
  return call(result, concat(function, " of ", format.type), std::move(arguments));
}

std::optional<HalfCall> asHalfCall(const Expr &node) {
  const size_t space = node->name.find(' ');
  if (node->op != Op::Call || space == std::string::npos) return std::nullopt;
  return HalfCall{halfFormatOf(node->name.substr(node->name.rfind(' ') + 1)), node->name.substr(0, space)};
}

} // namespace warpsmith::ir
