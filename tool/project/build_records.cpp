#include "tool/project/build_records.h"

#include "runtime/toolkit/libraries.h"
#include "runtime/watch/watch.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"
#include "support/words.h"

#include <algorithm>
#include <llvm/Support/Program.h>
#include <nlohmann/json.hpp>

namespace warpsmith::tool {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

std::string variable(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

bool compilesWithNvcc(const Words &command) {
  const auto isNvcc = [](const fs::path &word) { return word.filename() == "nvcc"; };
  constexpr std::array kOtherPhases = {"-E", "-M", "-MM", "--dryrun", "-dryrun"};
  return std::ranges::any_of(command, isNvcc) && std::ranges::find_first_of(command, kOtherPhases) == command.end();
}

class RecordFinder {
public:
  std::map<fs::path, BuildRecord> bySource;

  void readWatched(const fs::path &folder) {
    std::multimap<fs::file_time_type, fs::path> oldestFirst;
    for (const fs::directory_entry &entry : fs::directory_iterator(folder))
      if (entry.path().filename().string().starts_with("nvcc-"))
        oldestFirst.emplace(entry.last_write_time(), entry.path());
    std::map<Words, fs::path> seen;
    for (const auto &[time, file] : oldestFirst) {
      Words words;
      std::istringstream stream(readFile(file));
      for (std::string word; std::getline(stream, word, '\0');) words.push_back(word);
      // Each run reports again what it builds.
      if (const fs::path earlier = std::exchange(seen[words], file); !earlier.empty()) fs::remove(earlier);
      if (!words.empty()) add(words.front(), {words.begin() + 1, words.end()});
    }
  }

  void search(const fs::path &root) {
    constexpr int kDeepest = 4;
    std::error_code error;
    fs::recursive_directory_iterator entry(root, fs::directory_options::skip_permission_denied, error);
    for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
      const fs::path &path = entry->path();
      const std::string name = path.filename();
      if (entry.depth() == kDeepest || name.starts_with('.') || name == "site-packages" || name == "CMakeFiles")
        entry.disable_recursion_pending();
      else if (name == "compile_commands.json")
        readDatabase(readFile(path), path);
      else if (name == "build.ninja" && !fs::exists(path.parent_path() / "compile_commands.json"))
        readNinja(path);
    }
  }

  void readDatabase(const std::string &text, const fs::path &file) {
    try {
      for (const nlohmann::json &entry : nlohmann::json::parse(text))
        add(fs::absolute(file).parent_path() / entry.at("directory").get<std::string>(),
            entry.contains("arguments") ? entry.at("arguments").get<Words>()
                                        : splitWords(entry.at("command").get<std::string>()).value_or(Words()));
    } catch (const nlohmann::json::exception &) {
      throw Error(concat("'", file.string(), "' is not a compilation database; name the right build with -p"));
    }
  }

private:
  void readNinja(const fs::path &file) {
    // pip puts ninja beside the command that leads here, in an environment that need not be active.
    const std::string beside = installRoot().parent_path() / "../../../bin";
    llvm::ErrorOr<std::string> ninja = llvm::sys::findProgramByName("ninja");
    if (!ninja) ninja = llvm::sys::findProgramByName("ninja", {beside});
    if (!ninja) throw Error(concat("it takes ninja to read '", file.string(), "'"));
    const Outcome outcome = run({{*ninja, "-C", file.parent_path(), "-t", "compdb"}});
    if (const size_t start = outcome.output.find("[\n"); outcome.succeeded() && start != std::string::npos)
      readDatabase(outcome.output.substr(start), file);
  }

  void add(const fs::path &folder, Words command) {
    // CMake's rules go on to make the dependencies.
    command.erase(std::ranges::find(command, "&&"), command.end());
    if (!compilesWithNvcc(command)) return;
    const auto after = [&](const char *option) {
      const auto found = std::ranges::find(command, option);
      return command.end() - found > 1 ? found[1] : "";
    };
    const std::string output = after("-o");
    for (const std::string &word : command) {
      const bool isCuda =
          word.ends_with(".cu") ||
          (after("-x") == "cu" && (word.ends_with(".cpp") || word.ends_with(".cc") || word.ends_with(".cxx")));
      if (!isCuda || word.starts_with('-') || !fs::is_regular_file(folder / word)) continue;
      const BuildRecord record{fs::canonical(folder / word), folder, output.empty() ? fs::path() : folder / output,
                               command};
      BuildRecord &known = bySource[record.source];
      std::error_code missing;
      if (fs::last_write_time(record.output, missing) >= fs::last_write_time(known.output, missing)) known = record;
    }
  }
};

} // namespace

std::map<std::string, std::string> watchingEnvironment(const fs::path &folder) {
  const fs::path library = runtime::installedFile(runtime::watch::libraryName);
  std::map<std::string, std::string> environment{{runtime::watch::folderVariable, folder}};
  const auto append = [&](const char *name, const std::string &item) {
    environment[name] = variable(name).empty() ? item : concat(variable(name), ":", item);
  };
  // LD_PRELOAD splits at spaces.
  const bool hasSpace = library.string().find(' ') != std::string::npos;
  append("LD_PRELOAD", hasSpace ? library.filename() : library);
  if (hasSpace) append("LD_LIBRARY_PATH", library.parent_path());
  return environment;
}

std::vector<BuildRecord> findBuildRecords(const fs::path &chosen, const fs::path &watched, bool withCache) {
  RecordFinder finder;
  if (chosen.empty()) {
    const std::string caches = variable("XDG_CACHE_HOME"), extensions = variable("TORCH_EXTENSIONS_DIR");
    if (withCache)
      finder.search(!extensions.empty()
                        ? extensions
                        : (caches.empty() ? variable("HOME") + "/.cache" : caches) + "/torch_extensions");
    finder.search(".");
  } else if (fs::is_directory(chosen)) {
    finder.search(chosen);
  } else {
    finder.readDatabase(readFile(chosen), chosen);
  }
  finder.readWatched(watched);
  std::vector<BuildRecord> records;
  for (auto &entry : finder.bySource) records.push_back(std::move(entry.second));
  return records;
}

std::string databaseOf(const BuildRecord &record) {
  const nlohmann::json entry = {{"directory", record.folder}, {"file", record.source}, {"arguments", record.command}};
  return nlohmann::json::array({entry}).dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

} // namespace warpsmith::tool
