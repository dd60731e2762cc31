// The quoting rules of the POSIX shell.
#include "support/words.h"

namespace warpsmith {
namespace {

bool isOneOf(char character, std::string_view set) { return set.find(character) != std::string_view::npos; }

bool backslashEscapes(char quote, char next) { return quote == '\0' || (quote == '"' && isOneOf(next, "\"\\$`\n")); }

} // namespace

std::optional<std::vector<std::string>> splitWords(std::string_view text) {
  std::vector<std::string> words;
  bool inWord = false;
  const auto word = [&]() -> std::string & {
    if (!inWord) words.emplace_back();
    inWord = true;
    return words.back();
  };
  char quote = '\0';
  for (size_t at = 0; at < text.size(); ++at) {
    const char character = text[at];
    if (character == '\\' && at + 1 < text.size() && backslashEscapes(quote, text[at + 1])) {
      if (text[++at] != '\n') word() += text[at];
    } else if (quote != '\0' && character == quote) {
      quote = '\0';
    } else if (quote == '\0' && isOneOf(character, "\"'")) {
      quote = character;
      word();
    } else if (quote == '\0' && isOneOf(character, " \t\r\n")) {
      inWord = false;
    } else {
      word() += character;
    }
  }
  if (quote != '\0') return std::nullopt;
  return words;
}

} // namespace warpsmith
