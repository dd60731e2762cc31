// How early a compiler can know each value of a body.
#pragma once

#include "analysis/ir/stmt.h"

#include <functional>

namespace warpsmith::facts {

/// An operation's result is known no earlier than its operands are.
enum class Stage : uint8_t {
  Literal,  ///< Its value is at hand.
  Function, ///< A function of literals, with no arithmetic on its result.
  Unsure,   ///< A constant that the compiler may or may not see as one.
  Unrolled, ///< A constant only once a loop is unrolled.
  RunTime,
};

struct Constancy {
  Stage stage = Stage::Literal;
  /// Of a Literal.
  ir::Scalar value;
  /// Whether the compiler may see that it is the result of `sqrtf`.
  bool mayBeRoot = false;
};

/// Sees a node whose operands have been rewritten already.
using ConstancyMap = std::function<ir::Expr(const ir::Expr &, std::span<const Constancy> operands, const Location &)>;

/// Rewrites every call and division that can be reached.
void rewriteByConstancy(ir::Block &body, const ConstancyMap &rewrite);

} // namespace warpsmith::facts
