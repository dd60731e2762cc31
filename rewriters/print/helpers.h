// The small functions that generated code calls. They are written into each output that needs them.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::rewrite {

/// The host function that gives a texture object, or 0.
inline constexpr const char *kTextureFor = "texture_for";

/// The helper that carries out a Transfer.
std::string helperFor(const ir::Transfer &transfer);

/// The definitions of the named helpers, and of those that they use.
std::string helperDefinitions(std::set<std::string> names);

} // namespace warpsmith::rewrite
