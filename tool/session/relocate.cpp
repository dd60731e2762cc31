#include "tool/session/relocate.h"

#include "analysis/frontend/tokens.h"
#include "rewriters/emit/edit/text_edits.h"
#include "support/files.h"
#include "support/text.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

namespace warpsmith::tool {

namespace fs = std::filesystem;

Relocated relocate(const frontend::SourceFile &source, const std::string &text, const fs::path &folder,
                   const fs::path &name) {
  fs::create_directories(folder);
  Relocated result{folder / name};
  // The dot marks these paths, so that no others are taken for them.
  const fs::path given = source.path.parent_path(), here = fs::current_path() / "./";
  fs::path home = here / given;
  const auto isPlain = [](char letter) { return llvm::isAlnum(letter) || llvm::StringRef("/._+-").contains(letter); };
  if (home.string().find_first_of("\"\r\n") != std::string::npos) {
    fs::create_directory_symlink(home, folder / kLinkToSource);
    home = folder / kLinkToSource;
  } else if (given.is_relative() && llvm::all_of(here.string(), isPlain)) {
    result.flags = {"-Xcompiler", concat("-fmacro-prefix-map=", here.string(), "=")};
  }

  const std::vector<frontend::Span> tokens = frontend::tokensOf(text);
  const auto word = [&](size_t i) { return llvm::StringRef(text).slice(tokens[i].begin, tokens[i].end); };
  const auto pathOf = [&](const fs::path &neighbour) { return concat("\"", (home / neighbour).string(), "\""); };
  std::vector<rewrite::Replacement> replacements;
  size_t computed = 0;
  for (size_t i = 2; i < tokens.size(); ++i) {
    const bool includes = word(i - 2) == "#" && llvm::is_contained({"include", "import"}, word(i - 1));
    const bool asksAbout = word(i - 2) == "__has_include" && word(i - 1) == "(";
    if (!includes && !asksAbout) continue;
    if (word(i).starts_with("\"")) {
      const fs::path neighbour = word(i).trim('"').str();
      if (std::error_code error; fs::is_regular_file(home / neighbour, error))
        replacements.push_back({tokens[i], pathOf(neighbour)});
    } else if (includes && computed < source.computedInclusions.size()) {
      const frontend::Inclusion &inclusion = source.computedInclusions[computed];
      const std::string directive =
          source.text.substr(inclusion.directive.begin, inclusion.directive.end - inclusion.directive.begin);
      if (!llvm::StringRef(text).substr(tokens[i - 2].begin).starts_with(directive)) continue;
      ++computed;
      replacements.push_back({{tokens[i].begin, tokens[i - 2].begin + directive.size()},
                              pathOf(fs::absolute(inclusion.header).lexically_proximate(fs::absolute(given / ".")))});
    }
  }
  writeFileAtomically(result.file, rewrite::applyReplacements(text, replacements));
  return result;
}

} // namespace warpsmith::tool
