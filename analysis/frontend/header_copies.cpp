#include "analysis/frontend/header_copies.h"

#include "analysis/frontend/tokens.h"
#include "support/files.h"
#include "support/text.h"

#include <algorithm>
#include <map>

namespace warpsmith::frontend {
namespace {

namespace fs = std::filesystem;

/// `# word operand`, where the word is `include` or `pragma`.
struct Directive {
  Span whole;
  Span operand;
};

std::string_view slice(std::string_view text, const Span &span) {
  return text.substr(span.begin, span.end - span.begin);
}

/// Those in code that the flags leave out too.
std::vector<Directive> directivesIn(std::string_view text, std::string_view word) {
  const std::vector<Span> tokens = tokensOf(text);
  std::vector<Directive> directives;
  for (size_t i = 0; i + 2 < tokens.size(); ++i)
    if (slice(text, tokens[i]) == "#" && slice(text, tokens[i + 1]) == word)
      directives.push_back({{tokens[i].begin, tokens[i + 2].end}, tokens[i + 2]});
  return directives;
}

std::optional<Span> pragmaOnceIn(std::string_view text) {
  for (const Directive &pragma : directivesIn(text, "pragma"))
    if (slice(text, pragma.operand) == "once") return pragma.whole;
  return std::nullopt;
}

std::string withoutControls(std::string name) {
  std::ranges::replace_if(name, [](unsigned char letter) { return letter < ' '; }, '?');
  return name;
}

class Copier {
public:
  Copier(fs::path source, const std::vector<Inclusion> &inclusions)
      : source_(std::move(source)), inclusions_(inclusions) {}

  /// Adds the header, and whatever would otherwise bring it in a second time.
  bool add(const fs::path &header) {
    if (sameFile(header, source_) || !result_.copies.headers.insert(fs::canonical(header)).second) return true;
    const bool isOnce = pragmaOnceIn(readFile(header)).has_value();
    return std::ranges::all_of(inclusions_, [&](const Inclusion &inclusion) {
      if (!sameFile(inclusion.header, header) || (!inclusion.isEntered && !isOnce)) return true;
      return !inclusion.includer.empty() && add(inclusion.includer);
    });
  }

  TextWithCopies copyInto(const std::string &text) {
    lineEnd_ = text.substr(0, text.find('\n')).ends_with('\r') ? "\r\n" : "\n";
    write(source_, text);
    return std::move(result_);
  }

private:
  struct Change {
    size_t end = 0;
    std::string text;
    const Inclusion *inclusion = nullptr;
  };

  /// What a header needs so that it means the same in the source's folder and file.
  void addMoves(const fs::path &header, std::string_view text, std::map<size_t, Change> &changes) const {
    if (text.starts_with("\xEF\xBB\xBF")) changes[0] = {3};
    if (const std::optional<Span> once = pragmaOnceIn(text)) changes[once->begin] = {once->end};
    const fs::path home = fs::absolute(source_).parent_path();
    for (const Directive &include : directivesIn(text, "include")) {
      const std::string_view quoted = slice(text, include.operand);
      if (quoted.size() < 3 || !quoted.starts_with('"')) continue;
      const fs::path name = quoted.substr(1, quoted.size() - 2), neighbour = header.parent_path() / name;
      if (fs::is_regular_file(neighbour) && !sameFile(neighbour, home / name))
        changes[include.whole.begin] = {include.whole.end,
                                        concat("#include \"", fs::relative(neighbour, home).string(), "\"")};
    }
  }

  void write(const fs::path &file, const std::string &text) {
    const bool isSource = open_.empty();
    open_.push_back(fs::canonical(file));
    std::map<size_t, Change> changes;
    if (!isSource) addMoves(file, text, changes);
    for (const Inclusion &inclusion : inclusions_) {
      const fs::path header = fs::canonical(inclusion.header);
      if (!sameFile(inclusion.includer, file) || !result_.copies.headers.contains(header)) continue;
      Change change{inclusion.directive.end, concat("/* warpsmith: ", nameOf(header), " is copied above */")};
      if (inclusion.isEntered && std::ranges::count(open_, header) == 0) change.inclusion = &inclusion;
      if (change.inclusion || pragmaOnceIn(readFile(header))) changes[inclusion.directive.begin] = change;
    }

    size_t copied = 0;
    for (const auto &[begin, change] : changes) {
      result_.text += slice(text, {copied, begin});
      const size_t start = result_.text.size();
      if (change.inclusion)
        writeCopy(*change.inclusion, 1 + std::ranges::count(slice(text, {0, change.end}), '\n'));
      else
        result_.text += change.text;
      if (isSource)
        result_.copies.splices.push_back({{start, result_.text.size()}, std::string(slice(text, {begin, change.end}))});
      copied = change.end;
    }
    result_.text += text.substr(copied);
    open_.pop_back();
  }

  /// The rest of the directive's line follows it.
  void writeCopy(const Inclusion &inclusion, size_t line) {
    const std::string name = nameOf(inclusion.header);
    result_.text += concat("// warpsmith: a copy of ", name, ", so that its launches can be redirected", lineEnd_);
    mark(1, inclusion.header);
    write(inclusion.header, readFile(inclusion.header));
    if (!result_.text.ends_with('\n')) result_.text += lineEnd_;
    result_.text += concat("// warpsmith: the copy of ", name, " ends here", lineEnd_);
    mark(line, inclusion.includer);
  }

  void mark(size_t line, const fs::path &file) {
    const size_t begin = result_.text.size();
    result_.text += concat("#line ", line, " ", std::quoted(withoutControls(file)), lineEnd_);
    result_.copies.markers.push_back({{begin, result_.text.size()}, line, file});
  }

  /// With no slash, it cannot end a comment.
  static std::string nameOf(const fs::path &header) { return withoutControls(header.filename()); }

  fs::path source_;
  const std::vector<Inclusion> &inclusions_;
  std::string lineEnd_;
  std::vector<fs::path> open_;
  TextWithCopies result_;
};

} // namespace

std::optional<TextWithCopies> copyHeaders(const fs::path &source, const std::string &text,
                                          const std::vector<Inclusion> &inclusions, const std::set<fs::path> &wanted) {
  Copier copier(source, inclusions);
  for (const fs::path &header : wanted)
    if (!fs::is_regular_file(header) || !copier.add(header)) return std::nullopt;
  return copier.copyInto(text);
}

} // namespace warpsmith::frontend
