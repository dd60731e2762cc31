// The functions of CUDA's own headers that the IR knows, by name. Clang's headers implement them differently from
// nvcc's, so their bodies are never looked at.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::frontend::lift {

/// A call of a pure function, or null if `name` is not one. `arguments` have the parameter types of the overload that
/// Clang chose, and `result` is its result type. The expression has the type that nvcc gives it.
ir::Expr pureIntrinsic(const std::string &name, const std::vector<ir::Expr> &arguments, ir::Type result);

std::optional<ir::EffectKind> effectKindOf(std::string_view name);

/// Whether it is a load or a store that only adds a hint for the caches, such as __ldg.
bool isHintedLoad(std::string_view name);
bool isHintedStore(std::string_view name);

} // namespace warpsmith::frontend::lift
