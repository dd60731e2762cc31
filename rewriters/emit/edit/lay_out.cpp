#include "rewriters/emit/edit/lay_out.h"

#include "support/text.h"

#include <clang/Format/Format.h>
#include <llvm/ADT/StringExtras.h>

namespace warpsmith::rewrite {
namespace {

/// clang-format's time and memory grow exponentially with the nesting of a statement that fills several lines.
constexpr size_t kLongLine = 2000;
constexpr int kDeepestBroken = 3;

std::string standInFor(size_t group) { return concat("warpsmith_group_", group, "_"); }

/// Moves what a long line has in its deepest brackets to `groups`, up to its first literal or comment.
std::string withoutDeepGroups(llvm::StringRef line, std::vector<std::string> &groups) {
  const size_t end = line.size() > kLongLine ? std::min({line.size(), line.find_first_of("\"'"), line.find("//")}) : 0;
  std::string shallow;
  size_t copied = 0, opened = 0;
  int depth = 0;
  for (size_t at = 0; at < end; ++at) {
    if ((line[at] == '(' || line[at] == '[') && ++depth == kDeepestBroken) opened = at + 1;
    if ((line[at] != ')' && line[at] != ']') || depth-- != kDeepestBroken) continue;
    const std::string standIn = standInFor(groups.size());
    if (at - opened <= standIn.size()) continue;
    shallow += line.slice(std::exchange(copied, at), opened).str() + standIn;
    groups.push_back(line.slice(opened, at).str());
  }
  return shallow + line.substr(copied).str();
}

} // namespace

std::string layOut(const std::string &code) {
  std::vector<std::string> lines, groups;
  for (const llvm::StringRef line : llvm::split(code, '\n')) lines.push_back(withoutDeepGroups(line, groups));
  const std::string shallow = join(lines, "\n");

  clang::format::FormatStyle style = clang::format::getLLVMStyle();
  style.ColumnLimit = 120;
  style.AllowShortIfStatementsOnASingleLine = clang::format::FormatStyle::SIS_WithoutElse;
  style.BreakTemplateDeclarations = clang::format::FormatStyle::BTDS_Yes;
  style.ReflowComments = clang::format::FormatStyle::RCS_Never;
  const clang::tooling::Range everything(0, shallow.size());
  llvm::Expected<std::string> formatted =
      clang::tooling::applyAllReplacements(shallow, clang::format::reformat(style, shallow, everything));
  if (!formatted) throw std::logic_error(llvm::toString(formatted.takeError()));

  for (size_t group = 0, at = 0; group < groups.size(); ++group) {
    at = formatted->find(standInFor(group), at);
    formatted->replace(at, standInFor(group).size(), groups[group]);
  }
  return formatted->substr(0, formatted->find_last_not_of('\n') + 1) + "\n";
}

} // namespace warpsmith::rewrite
