// Pieces of HTML. Whatever comes from the user goes through escaped().
#pragma once

#include "support/text.h"

namespace warpsmith::tool {

inline std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    if (letter == '&' || letter == '<' || letter == '>' || letter == '"' || letter == '\'')
      safe += concat("&#", static_cast<int>(letter), ";");
    else if (letter != '\r' && letter != '\0')
      safe += letter;
  }
  return safe;
}

/// `opening` is the tag's name and any attributes. The contents are markup.
template <typename... Contents>
std::string element(std::string_view opening, const Contents &...contents) {
  return concat("<", opening, ">", contents..., "</", opening.substr(0, opening.find(' ')), ">");
}

} // namespace warpsmith::tool
