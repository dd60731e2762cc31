// The functions of CUDA's own headers that the IR knows, by name. Clang's headers implement them differently from
// nvcc's, so their bodies are never looked at.
#pragma once

#include "analysis/frontend/lift/opaque_code.h"
#include "analysis/ir/stmt.h"

namespace warpsmith::frontend::lift {

bool isPureIntrinsic(std::string_view name);
/// A call of such a function. `arguments` have the parameter types of the overload that
/// Clang chose, and `result` is its result type. The expression has the type that nvcc gives it.
ir::Expr pureIntrinsic(const std::string &name, const std::vector<ir::Expr> &arguments, ir::Type result);

std::optional<ir::EffectKind> effectKindOf(std::string_view name);

/// The classic function that does what one of the __nv_atomic family does with this order and scope, or empty.
std::string relaxedAtomic(std::string_view name, ir::Type type, int64_t order, int64_t scope);

/// For a function that is always called by its name.
std::optional<Reach> reachOfFunction(std::string_view name);

/// Whether it is a load or a store that only adds a hint for the caches, such as __ldg.
bool isHintedLoad(std::string_view name);
bool isHintedStore(std::string_view name);

} // namespace warpsmith::frontend::lift
