// Small string helpers.
#pragma once

#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

inline std::string join(const std::vector<std::string> &parts, std::string_view separator) {
  std::string text;
  for (const std::string &part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

} // namespace warpsmith
