// Who can reach the place that an expression names.
#pragma once

#include "analysis/frontend/host/index.h"

namespace warpsmith::frontend::host {

enum class Reach : uint8_t {
  /// Only the code that names it.
  Private,
  /// A local variable whose address is known elsewhere, and so may be registered or copied into.
  Exposed,
  /// Any memory.
  Anyone,
};

/// What the references, the strings and the object of a function stand for in one call of it.
struct Bindings {
  std::map<const VarDecl *, Reach> places;
  Reach object = Reach::Anyone;
};

Reach reachOf(const Index &index, const Expr &place, const Bindings &bindings);

/// The same for the characters that a pointer leads to.
Reach reachOfText(const Index &index, const Expr &text, const Bindings &bindings);

} // namespace warpsmith::frontend::host
