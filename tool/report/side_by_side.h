// The source beside the output, as HTML.
#pragma once

#include <string>

namespace warpsmith::tool {

/// Unchanged lines stand level, and long runs of new ones are folded.
std::string sideBySide(std::string_view source, std::string_view output);

} // namespace warpsmith::tool
