#include "rewriters/emit/edit/text_edits.h"

#include "analysis/frontend/tokens.h"

#include <algorithm>
#include <stdexcept>

namespace warpsmith::rewrite {
namespace {

using frontend::Scope;

std::string travel(const std::vector<Scope> &from, const std::vector<Scope> &to) {
  const auto [leave, enter] = std::ranges::mismatch(from, to);
  std::string text;
  for (auto scope = from.end(); scope != leave;) text += "} // " + (--scope)->opening + "\n";
  for (auto scope = enter; scope != to.end(); ++scope) text += scope->opening + " {\n";
  return text;
}

std::string withLineEndingsOf(std::string_view file, const std::string &text) {
  const size_t firstEnd = file.find('\n');
  const bool usesReturns = firstEnd != std::string_view::npos && firstEnd > 0 && file[firstEnd - 1] == '\r';
  std::string converted;
  for (const char letter : text) {
    if (letter == '\n' && usesReturns) converted += '\r';
    if (letter != '\r') converted += letter;
  }
  return converted;
}

bool startsWithBlankLine(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r");
  return first == std::string_view::npos || text[first] == '\n';
}

/// The start of the line that ends just before `lineStart`.
size_t previousLine(std::string_view text, size_t lineStart) {
  return lineStart < 2 ? 0 : text.rfind('\n', lineStart - 2) + 1;
}

std::string separatorBefore(std::string_view text, size_t offset) {
  if (offset == 0) return "";
  if (text[offset - 1] != '\n') return "\n\n";
  return startsWithBlankLine(text.substr(previousLine(text, offset))) ? "" : "\n";
}

/// A scope that ends next is better left by its own brace than closed and opened again.
size_t pastClosingBraces(const frontend::SourceFile &source, size_t offset, const std::vector<Scope> &target) {
  const std::string_view text = source.text;
  const std::vector<Scope> open = scopeAt(source, offset);
  const size_t brace = text.find_first_not_of(" \t\r\n", offset);
  if (std::ranges::mismatch(open, target).in1 == open.end() || brace == std::string_view::npos || text[brace] != '}')
    return offset;
  const std::string_view line = text.substr(brace + 1, text.find('\n', brace) - brace);
  const bool endsLine = frontend::tokensOf(line).empty() && line.find("/*") == std::string_view::npos;
  return pastClosingBraces(source, brace + 1 + (endsLine ? line.size() : 0), target);
}

} // namespace

std::string applyReplacements(std::string_view text, std::vector<Replacement> replacements) {
  std::ranges::stable_sort(replacements, {},
                           [](const Replacement &one) { return std::pair(one.span.begin, one.span.end); });
  std::string result;
  size_t copied = 0;
  for (const Replacement &replacement : replacements) {
    if (replacement.span.begin < copied) throw std::logic_error("two edits of the source overlap");
    result += text.substr(copied, replacement.span.begin - copied);
    result += replacement.text;
    copied = replacement.span.end;
  }
  return result += text.substr(copied);
}

std::vector<Replacement> placeInsertions(const frontend::SourceFile &source, const std::vector<Insertion> &insertions) {
  std::map<size_t, std::string> byOffset;
  for (const Insertion &insertion : insertions) {
    const size_t offset = pastClosingBraces(source, insertion.offset, insertion.scope);
    std::string &text = byOffset[offset];
    text += text.empty() ? separatorBefore(source.text, offset) : "\n";
    text += inScope(scopeAt(source, offset), insertion.scope, insertion.text);
  }
  std::vector<Replacement> replacements;
  for (auto &[offset, text] : byOffset) {
    if (!startsWithBlankLine(std::string_view(source.text).substr(offset))) text += '\n';
    replacements.push_back({{offset, offset}, withLineEndingsOf(source.text, text)});
  }
  return replacements;
}

Replacement placeAtEnd(const frontend::SourceFile &source, const std::string &text) {
  const size_t end = source.text.size();
  return {{end, end}, withLineEndingsOf(source.text, separatorBefore(source.text, end) + text)};
}

std::string breakBefore(std::string_view text, size_t offset) {
  const size_t before = offset == 0 ? 0 : text.find_last_not_of(" \t", offset - 1);
  if (before == std::string_view::npos || text[before] != '\n') return " ";
  return withLineEndingsOf(text, std::string(text.substr(before, offset - before)));
}

std::vector<Scope> scopeAt(const frontend::SourceFile &source, size_t offset) {
  std::vector<Scope> open;
  for (const frontend::ScopeExtent &extent : source.scopes)
    if (extent.span.begin < offset && offset <= extent.span.end) open.push_back(extent.scope);
  return open;
}

size_t fileScopeBefore(const frontend::SourceFile &source, size_t offset) {
  const auto outermost = std::ranges::find_if(source.scopes, [&](const frontend::ScopeExtent &extent) {
    return extent.span.begin < offset && offset <= extent.span.end;
  });
  if (outermost == source.scopes.end()) return offset;
  // Comment lines above a namespace stay with it.
  const std::string_view text = source.text;
  size_t place = outermost->span.begin;
  while (place > 0 && text[place - 1] == '\n') {
    const std::string_view line = text.substr(previousLine(text, place), place - previousLine(text, place));
    if (!line.starts_with("//") || line.find("*/") != std::string_view::npos) break;
    place -= line.size();
  }
  return place;
}

std::string inScope(const std::vector<Scope> &from, const std::vector<Scope> &to, const std::string &text) {
  return travel(from, to) + text + travel(to, from);
}

} // namespace warpsmith::rewrite
