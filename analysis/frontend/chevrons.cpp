#include "analysis/frontend/chevrons.h"

#include "analysis/frontend/tokens.h"

#include <algorithm>

namespace warpsmith::frontend {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

bool startsChevrons(std::string_view text, size_t at, char chevron) {
  for (int count = 0; count < 3; ++count) {
    if (at >= text.size() || text[at] != chevron) return false;
    at = text.find_first_not_of(kSpace, at + 1);
  }
  return true;
}

void closeGaps(std::string &text, size_t begin) {
  const char chevron = text[begin];
  const auto first = text.begin() + static_cast<ptrdiff_t>(begin);
  const auto last = text.begin() + static_cast<ptrdiff_t>(chevronsEnd(text, begin));
  std::fill(first, std::remove(std::make_reverse_iterator(last), std::make_reverse_iterator(first), chevron).base(),
            chevron);
}

} // namespace

size_t chevronsEnd(std::string_view text, size_t begin) {
  const size_t second = text.find_first_not_of(kSpace, begin + 1);
  return text.find_first_not_of(kSpace, second + 1) + 1;
}

std::string joinChevrons(std::string_view text) {
  std::string joined(text);
  std::string_view previous;
  bool inConfiguration = false;
  int depth = 0;
  for (const Span &token : tokensOf(text)) {
    const std::string_view word = text.substr(token.begin, token.end - token.begin);
    if (!inConfiguration && previous != "operator" && startsChevrons(text, token.begin, '<')) {
      closeGaps(joined, token.begin);
      inConfiguration = true;
      depth = 0;
    } else if (inConfiguration && depth == 0 && startsChevrons(text, token.begin, '>')) {
      // In `<<<g, size<T> >>>` the launch's chevrons are the last three.
      const size_t next = text.find_first_not_of(kSpace, chevronsEnd(text, token.begin));
      if (next < text.size() && text[next] == '>') continue;
      closeGaps(joined, token.begin);
      inConfiguration = false;
    } else if (word == "(" || word == ")") {
      depth += word == "(" ? 1 : -1;
    } else if (word == ";" && depth <= 0) {
      inConfiguration = false;
    }
    previous = word;
  }
  return joined;
}

} // namespace warpsmith::frontend
