#include "analysis/frontend/tokens.h"

#include <clang/Basic/LangOptions.h>
#include <clang/Lex/Lexer.h>

namespace warpsmith::frontend {
namespace {

template <typename Visit>
void forEachToken(std::string_view view, const Visit &visit) {
  const std::string text(view); // The lexer needs the terminating zero.
  clang::LangOptions language;
  language.CPlusPlus = language.CPlusPlus11 = language.CPlusPlus14 = true;
  language.LineComment = language.RawStringLiterals = true;
  clang::Lexer lexer({}, language, text.data(), text.data(), text.data() + text.size());
  clang::Token token;
  for (lexer.LexFromRawLexer(token); token.isNot(clang::tok::eof); lexer.LexFromRawLexer(token)) {
    const size_t end = lexer.getCurrentBufferOffset();
    visit(token, Span{end - token.getLength(), end});
  }
}

} // namespace

std::vector<Span> tokensOf(std::string_view text) {
  std::vector<Span> tokens;
  forEachToken(text, [&](const clang::Token &, Span span) { tokens.push_back(span); });
  return tokens;
}

std::set<std::string> identifiersIn(std::string_view text) {
  std::set<std::string> identifiers;
  forEachToken(text, [&](const clang::Token &token, Span) {
    if (token.is(clang::tok::raw_identifier)) identifiers.insert(token.getRawIdentifier().str());
  });
  return identifiers;
}

} // namespace warpsmith::frontend
