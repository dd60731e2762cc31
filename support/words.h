// Splitting a command line into arguments.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

/// Splits at blanks and honours quotes and backslashes as a POSIX shell does, but expands nothing.
/// Nothing if a quote is left open.
std::optional<std::vector<std::string>> splitWords(std::string_view text);

} // namespace warpsmith
