#include "tool/build/stand_in.h"

#include "analysis/frontend/nvcc_flags.h"
#include "analysis/frontend/toolchain.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"
#include "tool/build/compile_commands.h"
#include "tool/plan/apply.h"
#include "tool/session/options.h"
#include "tool/session/paths.h"
#include "tool/session/relocate.h"

#include <algorithm>
#include <cstring>
#include <unistd.h>

namespace warpsmith::tool {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr const char *kDefaultPlan = "warpsmith.plan.json";

bool hasAny(const Words &arguments, std::initializer_list<std::string_view> names) {
  return std::ranges::find_first_of(arguments, names) != arguments.end();
}

std::string optionValue(const Words &arguments, std::initializer_list<std::string_view> names) {
  std::string value;
  for (size_t at = 0; at < arguments.size(); ++at) {
    for (const std::string_view name : names) {
      if (arguments[at] == name && at + 1 < arguments.size()) value = arguments[at + 1];
      if (arguments[at].starts_with(concat(name, "="))) value = arguments[at].substr(name.size() + 1);
    }
  }
  return value;
}

/// As make reads a file's name.
std::string escaped(const fs::path &path) {
  std::string text;
  for (const char letter : path.string()) text += letter == ' ' ? "\\ " : std::string(1, letter);
  return text;
}

class StandInRun {
public:
  StandInRun(Words arguments, Console &console) : arguments_(std::move(arguments)), console_(console) {
    takeOwnOptions();
  }

  Compilation run() {
    const Words original = arguments_;
    const std::string nvcc = frontend::findNvcc().path;
    expanded_ = frontend::expandFlags(original);
    // Dependencies and preprocessed text are those of the sources as written.
    const bool compiles = !hasAny(expanded_, {"-E", "--preprocess", "-M", "--generate-dependencies", "-MM",
                                              "--generate-nonsystem-dependencies", "-dryrun", "--dryrun"});
    for (size_t at = 0; compiles && at < original.size(); ++at)
      if (isSource(at)) sources_.push_back(at);
    const bool hasPlan = fs::exists(plan_);
    if (!sources_.empty() && !hasPlan) noteMissingPlan();
    if (sources_.empty() || !hasPlan) become(nvcc);

    const Plan plan = readPlan(plan_);
    const TemporaryFolder folder;
    for (const size_t at : sources_) swap(plan, original, at, folder.path() / concat(at));
    arguments_.insert(arguments_.begin(), addedFlags_.begin(), addedFlags_.end());
    arguments_.insert(arguments_.begin(), nvcc);
    const Outcome outcome = warpsmith::run({arguments_});
    if (outcome.succeeded())
      for (const fs::path &file : dependencyFiles()) mendDependencies(file);
    return {outcome.signal != 0 ? 128 + outcome.signal : outcome.exitCode, outcome.output};
  }

private:
  void takeOwnOptions() {
    const char *named = std::getenv("WARPSMITH_PLAN");
    plan_ = named && *named != 0 ? named : kDefaultPlan;
    for (; !arguments_.empty(); arguments_.erase(arguments_.begin())) {
      const std::string word = arguments_.front();
      if (word == "--strict") {
        isStrict_ = true;
      } else if (word.starts_with("--plan=")) {
        plan_ = word.substr(std::strlen("--plan="));
      } else if (word == "--plan") {
        if (arguments_.size() < 2) throw UsageError("--plan needs a file");
        arguments_.erase(arguments_.begin());
        plan_ = arguments_.front();
      } else if (!word.starts_with('-') && fs::path(word).filename() == "nvcc") {
        preferNvcc(word);
      } else {
        break;
      }
    }
  }

  bool isSource(size_t at) const {
    const std::string &word = arguments_[at];
    const bool isCuda =
        word.ends_with(".cu") || (optionValue(expanded_, {"-x", "--x"}) == "cu" &&
                                  (word.ends_with(".cpp") || word.ends_with(".cc") || word.ends_with(".cxx")));
    return isCuda && !word.starts_with('-') && fs::is_regular_file(word) && (at == 0 || arguments_[at - 1] != "-o");
  }

  void noteMissingPlan() const {
    const std::string missing = concat("there is no plan '", plan_.string(), "' yet");
    if (isStrict_) throw Error(missing);
    console_.note(missing + ", so the sources are compiled as written");
  }

  [[noreturn]] void become(const std::string &nvcc) {
    arguments_.insert(arguments_.begin(), nvcc);
    execv(nvcc.c_str(), pointersTo(arguments_).data());
    throw Error(concat("cannot run ", nvcc, ": ", std::strerror(errno)));
  }

  void swap(const Plan &plan, const Words &original, size_t at, const fs::path &folder) {
    const fs::path source = original[at];
    if (entriesFor(plan, source).empty()) return;
    Applied applied;
    try {
      applied = applyPlan(
          plan, {.source = source, .nvccFlags = original, .isStrict = isStrict_, .isForThisBuild = true}, console_);
    } catch (const Error &error) {
      // If the source is at fault, nvcc will say so in the words that the user knows.
      if (isStrict_) throw;
      console_.warning(concat("'", source.string(), "' is compiled as written: ", error.what()), error.location);
    }
    if (!applied.isChanged) return;
    // The same name gives the same default outputs.
    const Relocated copy = relocate(*applied.source, applied.text, folder, source.filename());
    arguments_[at] = copy.file;
    if (!copy.flags.empty()) addedFlags_ = copy.flags;
    swapped_.emplace_back(copy.file, source);
    copiedHeaders_.insert(applied.source->copies.headers.begin(), applied.source->copies.headers.end());
  }

  /// nvcc's own steps say where they go.
  std::vector<fs::path> dependencyFiles() const {
    constexpr std::string_view kStep = "#$ -- Filter Dependencies -- > ";
    std::vector<fs::path> files;
    if (!hasAny(expanded_, {"-MD", "--generate-dependencies-with-compile", "-MMD",
                            "--generate-nonsystem-dependencies-with-compile"}))
      return files;
    Words rehearsal = arguments_;
    rehearsal.emplace_back("--dryrun");
    std::istringstream lines(warpsmith::run({rehearsal}).output);
    for (std::string line; std::getline(lines, line);)
      if (line.starts_with(kStep)) files.emplace_back(line.substr(kStep.size()));
    return files;
  }

  /// The copies are gone after this run. The object depends on the sources, the headers in them, and the plan.
  void mendDependencies(const fs::path &file) const {
    if (!fs::is_regular_file(file)) return;
    std::string text = readFile(file);
    const auto replace = [&](const fs::path &from, const fs::path &to) {
      for (size_t at = 0; (at = text.find(escaped(from), at)) != std::string::npos; at += escaped(to).size())
        text.replace(at, escaped(from).size(), escaped(to));
    };
    for (const auto &[copy, source] : swapped_) {
      replace(copy, source);
      replace(copy.parent_path() / kLinkToSource, folderOf(source));
    }
    size_t end = text.find('\n');
    while (end != std::string::npos && end > 0 && text[end - 1] == '\\') end = text.find('\n', end + 1);
    end = std::min(end, text.size());
    std::set<fs::path> more = copiedHeaders_;
    more.insert(plan_);
    for (const fs::path &input : more) {
      text.insert(end, " \\\n    " + escaped(input));
      // An empty rule lets make go on if the file is removed.
      if (hasAny(expanded_, {"-MP", "--generate-dependency-targets"})) text += concat("\n", escaped(input), ":\n");
    }
    writeFileAtomically(file, text);
  }

  Words arguments_;
  /// With those of options files and the environment.
  Words expanded_;
  Words addedFlags_;
  Console &console_;
  fs::path plan_;
  bool isStrict_ = false;
  /// Their positions among the arguments.
  std::vector<size_t> sources_;
  /// Each copy with its source.
  std::vector<std::pair<fs::path, fs::path>> swapped_;
  std::set<fs::path> copiedHeaders_;
};

} // namespace

Compilation standInForNvcc(Words arguments, Console &console) {
  return StandInRun(std::move(arguments), console).run();
}

} // namespace warpsmith::tool
