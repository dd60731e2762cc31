#include "rewriters/emit/edit/intercept.h"

#include "support/text.h"

namespace warpsmith::rewrite {

std::vector<Replacement> intercept(const std::string &text, const frontend::Interception &interception,
                                   const std::string &flush, const std::string &passed, const std::string &more) {
  const auto [begin, end] = interception.span;
  switch (interception.kind) {
  case frontend::Interception::Kind::CheckResult: return {{{begin, begin}, passed + "("}, {{end, end}, more + ")"}};
  case frontend::Interception::Kind::CheckAfter: return {{{end, end}, concat(" ", passed, "();")}};
  case frontend::Interception::Kind::FlushBefore: break;
  }
  if (text.at(begin) == '{') return {{{begin + 1, begin + 1}, " " + flush}};
  return {{{begin, begin}, concat("{ ", flush, " ")}, {{end, end}, " }"}};
}

} // namespace warpsmith::rewrite
