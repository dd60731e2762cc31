// Calls of CUDA's functions on narrow floats, which alone give their bits a meaning.
#pragma once

#include "analysis/ir/expr.h"

namespace warpsmith::ir {

/// A Call in which each argument or result of the format's carrier type is a value of the format. A function of pairs
/// goes by the name of the one for single values.
Expr halfCall(Type format, Type result, std::string_view function, std::vector<Expr> arguments);

struct HalfCall {
  Type format;
  std::string function;
};

std::optional<HalfCall> asHalfCall(const Expr &node);

/// Code that turns bits into a value of the type, and back. `helpers` is the namespace of the output's helpers.
std::string fromBits(Type type, const std::string &bits, const std::string &helpers = "$w");
std::string toBits(Type type, const std::string &value, const std::string &helpers = "$w");

} // namespace warpsmith::ir
