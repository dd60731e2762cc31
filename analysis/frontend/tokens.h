// Splits C++ text into tokens, without preprocessing it.
#pragma once

#include "analysis/frontend/spelling.h"

#include <set>
#include <string_view>

namespace warpsmith::frontend {

/// Comments are not tokens.
std::vector<Span> tokensOf(std::string_view text);

/// Keywords count as identifiers.
std::set<std::string> identifiersIn(std::string_view text);

} // namespace warpsmith::frontend
