#include "rewriters/emit/edit/redirect.h"

#include "analysis/frontend/tokens.h"
#include "support/text.h"

#include <cctype>

namespace warpsmith::rewrite {
namespace {

using frontend::MacroUse;
using frontend::Span;

bool isBlank(char letter) { return letter == ' ' || letter == '\t'; }

/// With the blanks on either side, except those that indent a line or end one.
Span withBlanks(std::string_view text, Span span) {
  Span wide = span;
  while (wide.begin > 0 && isBlank(text[wide.begin - 1])) --wide.begin;
  while (wide.end < text.size() && isBlank(text[wide.end])) ++wide.end;
  return {wide.begin == 0 || text[wide.begin - 1] == '\n' ? span.begin : wide.begin, wide.end};
}

/// The space behind a comma that stands before `offset`.
std::string spaceBefore(std::string_view text, size_t offset) {
  return offset < text.size() && std::isspace(static_cast<unsigned char>(text[offset])) ? "" : " ";
}

/// Whether a name put at `offset` would run into the token before it.
bool touchesToken(std::string_view text, size_t offset) {
  const unsigned char before = offset > 0 ? text[offset - 1] : ' ';
  return std::isalnum(before) || before == '_' || before == ':';
}

/// The line breaks of a span that is replaced, so that the lines after it stay where they are.
std::string lineBreaksIn(std::string_view text, Span span) {
  const std::string_view part = text.substr(span.begin, span.end - span.begin);
  const size_t first = part.find_first_of("\r\n");
  if (first == std::string_view::npos) return "";
  return std::string(part.substr(first, part.find_first_not_of(" \t\r\n", first) - first));
}

class Redirector {
public:
  Redirector(const frontend::SourceFile &source, const TwoStepHelper &helper, NamePool &pool)
      : source_(source), helper_(helper), pool_(pool) {}

  /// The edits of `text`, which the redirects reach through `depth` macros.
  std::vector<Replacement> editsOf(std::string_view text, const std::vector<Redirect> &redirects, size_t depth) {
    std::vector<Replacement> edits;
    std::map<size_t, std::vector<Redirect>> byUse;
    for (const Redirect &redirect : redirects) {
      const std::vector<MacroUse> &macros = redirect.spelling->macros;
      if (macros.size() == depth)
        editLaunch(text, redirect, edits);
      else
        byUse[macros[depth].name.begin].push_back(redirect);
    }
    for (const auto &[offset, inner] : byUse) editUse(text, inner, depth, edits);
    return edits;
  }

  std::vector<Insertion> macros;

private:
  void editLaunch(std::string_view text, const Redirect &redirect, std::vector<Replacement> &edits) const {
    const frontend::LaunchSpelling &launch = *redirect.spelling;
    const std::string space = touchesToken(text, launch.callee.begin) ? " " : "";
    Span open = withBlanks(text, launch.open);
    open.begin = std::max(open.begin, launch.callee.end);
    const Span close = withBlanks(text, launch.close);
    const std::string afterOpen = lineBreaksIn(text, launch.open), afterClose = lineBreaksIn(text, launch.close);
    if (launch.needsTwoSteps || !launch.parenthesis) {
      edits.push_back({launch.callee, space + helper_.configure + "(" + redirect.launcher});
      edits.push_back({open, "," + spaceBefore(text, open.end) + afterOpen});
      edits.push_back({close, ")." + helper_.run + afterClose});
      return;
    }
    std::string rest;
    for (int given = launch.configurationCount; given < 4; ++given) rest += ", 0";
    const size_t parenthesis = *launch.parenthesis;
    edits.push_back({launch.callee, space + redirect.launcher});
    edits.push_back({open, "(" + afterOpen});
    edits.push_back({close, rest + (launch.hasArguments ? "," : "") + afterClose});
    const bool needsSpace = launch.hasArguments && close.end == parenthesis;
    edits.push_back({{parenthesis, parenthesis + 1}, needsSpace ? spaceBefore(text, parenthesis + 1) : ""});
  }

  void editUse(std::string_view text, const std::vector<Redirect> &inner, size_t depth,
               std::vector<Replacement> &edits) {
    const MacroUse &use = inner.front().spelling->macros[depth];
    std::vector<std::string> launchers;
    for (const Redirect &redirect : inner) {
      const bool hasComma = redirect.launcher.find(',') != std::string::npos;
      launchers.push_back(hasComma ? "(" + redirect.launcher + ")" : redirect.launcher);
    }
    const std::string name = copyOf(use, inner, depth);
    if (!use.arguments) return edits.push_back({use.name, concat(name, "(", join(launchers, ", "), ")")});
    const std::string comma = use.hasParameters ? "," + spaceBefore(text, *use.arguments) : "";
    edits.push_back({use.name, name});
    edits.push_back({{*use.arguments, *use.arguments}, join(launchers, ", ") + comma});
  }

  /// The name of a copy of the macro that takes one launcher for each of `inner`.
  std::string copyOf(const MacroUse &use, std::vector<Redirect> inner, size_t depth) {
    NamePool locals(frontend::identifiersIn(use.definition));
    std::vector<std::string> parameters;
    for (Redirect &redirect : inner) redirect.launcher = parameters.emplace_back(locals.take("launcher"));
    const size_t nameEnd = frontend::tokensOf(use.definition).front().end;
    std::vector<Replacement> edits = editsOf(use.definition, inner, depth + 1);
    const std::string list = "(" + join(parameters, ", ");
    if (use.arguments)
      edits.push_back({{0, nameEnd + 1}, list + (use.hasParameters ? ", " : "")});
    else
      edits.push_back({{0, nameEnd}, list + ")"});

    const std::string definition = applyReplacements(use.definition, edits);
    std::string &name = copies_[{use.definedAt, definition}];
    if (name.empty()) {
      name = pool_.take(use.definition.substr(0, nameEnd) + "_VIA");
      macros.push_back({use.definedAt, scopeAt(source_, use.definedAt), concat("#define ", name, definition, "\n")});
    }
    return name;
  }

  const frontend::SourceFile &source_;
  const TwoStepHelper &helper_;
  NamePool &pool_;
  std::map<std::pair<size_t, std::string>, std::string> copies_;
};

} // namespace

Redirection redirectLaunches(const frontend::SourceFile &source, const std::vector<Redirect> &redirects,
                             const TwoStepHelper &helper, NamePool &pool) {
  Redirector redirector(source, helper, pool);
  std::vector<Replacement> replacements = redirector.editsOf(source.text, redirects, 0);
  return {std::move(replacements), std::move(redirector.macros)};
}

} // namespace warpsmith::rewrite
