#include "rewriters/emit/edit/kernel_family.h"

#include "analysis/frontend/tokens.h"
#include "rewriters/emit/edit/name_pool.h"
#include "rewriters/emit/edit/text_edits.h"
#include "support/text.h"

#include <algorithm>
#include <llvm/ADT/StringExtras.h>

namespace warpsmith::rewrite {
namespace {

/// With more, the template is harder to read than its copies.
constexpr size_t kMostParameters = 4;

class Tokens {
public:
  explicit Tokens(std::string_view text) : text_(text), spans_(frontend::tokensOf(text)) {}

  size_t size() const { return spans_.size(); }
  frontend::Span span(size_t at) const { return spans_.at(at); }
  /// Empty beyond either end.
  llvm::StringRef operator[](size_t at) const {
    return at < size() ? text_.slice(spans_[at].begin, spans_[at].end) : "";
  }

  std::optional<int> intAt(size_t at) const {
    int value = 0;
    return llvm::to_integer((*this)[at], value, 10) && (*this)[at] == concat(value) ? std::optional(value)
                                                                                    : std::nullopt;
  }

  /// Whether the number may be in a directive, or an argument of a user's template, whose members would then need
  /// `typename`. A comparison has a space before its sign, and a template has none.
  bool mustStayLiteral(size_t at, const std::string &helperNamespace) const {
    if (text_.take_front(spans_[at].begin).rsplit('\n').second.ltrim().starts_with("#")) return true;
    for (; at > 0 && (*this)[at] != ";"; --at)
      if ((*this)[at] == "<" && spans_[at - 1].end == spans_[at].begin && (*this)[at - 3] != helperNamespace)
        return true;
    return false;
  }

  /// What the number there counts, or an empty string.
  std::string roleOf(size_t at) const {
    const llvm::StringRef before = (*this)[at - 1], name = (*this)[at - 2];
    const auto isName = [](llvm::StringRef word) { return !word.empty() && llvm::isAlpha(word.front()); };
    if (name == "__launch_bounds__") return "threads";
    if (!isName(name)) return "";
    if (before == "[" && isName((*this)[at - 3]) && (*this)[at + 1] == "]") return name.str() + "_size";
    if (before == "<") return spans_[at - 2].end == spans_[at - 1].begin ? "count" : name.str() + "_end";
    return before == "*" ? name.str() + "_step" : "";
  }

private:
  llvm::StringRef text_;
  std::vector<frontend::Span> spans_;
};

} // namespace

std::string KernelName::spelled() const {
  std::vector<std::string> arguments;
  for (const int number : numbers) arguments.push_back(concat(number));
  return numbers.empty() ? identifier : concat(identifier, "<", join(arguments, ", "), ">");
}

std::string KernelName::mangled() const {
  std::string arguments;
  for (const int number : numbers) arguments += concat("Li", number, "E");
  return concat(identifier.size(), identifier, numbers.empty() ? "" : concat("I", arguments, "E"));
}

KernelFamily::KernelFamily(std::string identifier, std::string helperNamespace, Member first)
    : identifier_(std::move(identifier)), helperNamespace_(std::move(helperNamespace)), members_{std::move(first)} {}

bool KernelFamily::admit(Member member) {
  std::vector<Tokens> all;
  for (const Member &earlier : members_) all.emplace_back(earlier.text);
  all.emplace_back(member.text);
  const Tokens &first = all.front();
  if (first.size() != all.back().size()) return false;
  std::vector<Column> columns;
  for (size_t at = 0; at < first.size(); ++at) {
    if (std::ranges::all_of(all, [&](const Tokens &one) { return one[at] == first[at]; })) continue;
    std::vector<int> numbers;
    for (const Tokens &one : all)
      if (const std::optional<int> number = one.intAt(at)) numbers.push_back(*number);
    if (numbers.size() < all.size() || first.mustStayLiteral(at, helperNamespace_)) return false;
    const auto known = std::ranges::find(columns, numbers, &Column::numbers);
    (known != columns.end() ? *known : columns.emplace_back(Column{numbers})).tokens.push_back(at);
  }
  if (columns.size() > kMostParameters) return false;
  columns_ = std::move(columns);
  members_.push_back(std::move(member));
  return true;
}

KernelName KernelFamily::nameOf(size_t member) const {
  KernelName name{identifier_};
  for (const Column &column : columns_) name.numbers.push_back(column.numbers.at(member));
  return name;
}

std::string KernelFamily::definition(const std::set<std::string> &macros) const {
  const std::string &text = members_.front().text;
  if (columns_.empty()) return text;
  const Tokens tokens(text);
  const auto wantedFor = [&](const Column &column) {
    for (const auto &entry : members_.front().fixed) {
      const auto has = [&](const Member &member, int number) {
        return member.fixed.contains(entry.first) && member.fixed.at(entry.first) == number;
      };
      if (std::ranges::equal(members_, column.numbers, has)) return entry.first;
    }
    for (const size_t at : column.tokens)
      if (std::string role = tokens.roleOf(at); !role.empty()) return role;
    return std::string("number");
  };
  NamePool pool(macros);
  pool.avoid(frontend::identifiersIn(text));
  std::vector<std::string> parameters;
  std::vector<Replacement> uses;
  for (const Column &column : columns_) {
    const std::string name = pool.take(wantedFor(column));
    parameters.push_back("int " + name);
    for (const size_t at : column.tokens) uses.push_back({tokens.span(at), name});
  }
  return concat("template <", join(parameters, ", "), ">\n", applyReplacements(text, std::move(uses)));
}

} // namespace warpsmith::rewrite
