// Formats generated code.
#pragma once

#include <string>

namespace warpsmith::rewrite {

std::string layOut(const std::string &code);

} // namespace warpsmith::rewrite
