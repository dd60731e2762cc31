#include "tool/build/compile_commands.h"

#include "analysis/frontend/nvcc_flags.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "support/words.h"

#include <nlohmann/json.hpp>

namespace warpsmith::tool {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

Words wordsOf(const std::string &text, const fs::path &where) {
  const auto words = splitWords(text);
  if (!words) throw Error("a quote is not closed", {where.string()});
  return *words;
}

/// The value of the word at `at` if it is one of these options. A value in the next word moves `at` on.
std::optional<std::string> valueOf(const Words &words, size_t &at, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const std::string &word = words[at];
    if (word == name && at + 1 < words.size()) return words[++at];
    if (word.starts_with(concat(name, "="))) return word.substr(name.size() + 1);
    if (name.size() == 2 && word.starts_with(name)) return word.substr(2);
  }
  return std::nullopt;
}

Words commaSeparated(const std::string &list) {
  Words items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  return items;
}

void addFlags(const Words &words, const fs::path &folder, const fs::path &source, Words &flags) {
  const auto addPaths = [&](const char *option, const std::string &list) {
    for (const std::string &path : commaSeparated(list)) flags.insert(flags.end(), {option, folder / path});
  };
  for (size_t at = 0; at < words.size(); ++at) {
    if (const auto included = valueOf(words, at, {"-I", "--include-path"})) {
      addPaths("-I", *included);
    } else if (const auto system = valueOf(words, at, {"-isystem", "--system-include"})) {
      addPaths("-isystem", *system);
    } else if (const auto header = valueOf(words, at, {"-include", "--pre-include"})) {
      flags.insert(flags.end(), {"-include", fs::exists(folder / *header) ? (folder / *header).string() : *header});
    } else if (const auto compiler = valueOf(words, at, {"-ccbin", "--compiler-bindir"})) {
      flags.insert(flags.end(),
                   {"-ccbin", fs::path(*compiler).has_parent_path() ? (folder / *compiler).string() : *compiler});
    } else if (valueOf(words, at, {"--plan"}) || words[at] == "--strict") {
      continue; // Those of `warpsmith nvcc`.
    } else if (words[at] == "-dc" || words[at] == "--device-c") {
      flags.emplace_back("-rdc=true");
    } else if (words[at] != "-c" && !sameFile(folder / words[at], source)) {
      flags.push_back(words[at]);
    }
  }
}

} // namespace

CompileCommand compileCommandOf(const fs::path &database, const fs::path &source) {
  const fs::path file = fs::is_directory(database) ? database / "compile_commands.json" : database;
  try {
    for (const nlohmann::json &entry : nlohmann::json::parse(readFile(file))) {
      const fs::path folder = fs::absolute(file).parent_path() / entry.at("directory").get<std::string>();
      if (!sameFile(folder / entry.at("file").get<std::string>(), source)) continue;
      const Words words =
          entry.contains("arguments") ? entry.at("arguments").get<Words>() : wordsOf(entry.at("command"), file);
      // Launchers come first, and one of them may be `warpsmith nvcc`.
      const auto nvcc = std::find_if(words.rbegin(), words.rend(), [](const std::string &word) {
        return !word.starts_with('-') && fs::path(word).filename() == "nvcc";
      });
      if (nvcc == words.rend()) continue;
      CompileCommand command{fs::path(*nvcc).has_parent_path() ? folder / *nvcc : fs::path(*nvcc)};
      command.files = {file};
      addFlags(frontend::expandOptionsFiles({nvcc.base(), words.end()}, folder, &command.files), folder, source,
               command.flags);
      return command;
    }
  } catch (const nlohmann::json::exception &) {
    throw Error(concat("'", file.string(), "' is not a compilation database"));
  }
  throw Error(concat("'", file.string(), "' has no nvcc command for '", source.string(), "'"));
}

void preferNvcc(const fs::path &nvcc) {
  const char *path = std::getenv("PATH");
  if (nvcc.has_parent_path())
    setenv("PATH", concat(fs::absolute(nvcc).parent_path().string(), ":", path ? path : "").c_str(), 1);
}

} // namespace warpsmith::tool
