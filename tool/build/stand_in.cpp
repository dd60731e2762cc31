#include "tool/build/stand_in.h"

#include "analysis/frontend/toolchain.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"
#include "tool/build/compile_commands.h"
#include "tool/plan/apply.h"
#include "tool/session/options.h"
#include "tool/session/paths.h"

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
    // Dependencies and preprocessed text are those of the sources as written.
    const bool compiles = !hasAny(original, {"-E", "--preprocess", "-M", "--generate-dependencies", "-MM",
                                             "--generate-nonsystem-dependencies", "-dryrun", "--dryrun"});
    for (size_t at = 0; compiles && at < original.size(); ++at)
      if (isSource(at)) sources_.push_back(at);
    const bool hasPlan = fs::exists(plan_);
    if (!sources_.empty() && !hasPlan) noteMissingPlan();
    if (sources_.empty() || !hasPlan) become(nvcc);

    const Plan plan = readPlan(plan_);
    const TemporaryFolder folder;
    for (const size_t at : sources_) swap(plan, original, at, folder.path() / concat(at));
    // Quoted includes are looked for beside the file, which is no longer beside them.
    for (const auto &[copy, source] : swapped_) arguments_.insert(arguments_.begin(), {"-I", folderOf(source)});
    arguments_.insert(arguments_.begin(), nvcc);
    const Outcome outcome = warpsmith::run({arguments_});
    if (outcome.succeeded() && hasAny(original, {"-MD", "--generate-dependencies-with-compile", "-MMD",
                                                 "--generate-nonsystem-dependencies-with-compile"}))
      for (const size_t at : sources_) mendDependencies(dependencyFileOf(original, original[at]));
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
    const bool isCuda = word.ends_with(".cu") || (optionValue(arguments_, {"-x", "--x"}) == "cu" &&
                                                  (word.ends_with(".cpp") || word.ends_with(".cc")));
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

  /// The source's folder goes on the include path, where the command's other sources would find its headers too.
  void requireOwnHeaders(const Words &original, size_t at) const {
    for (const size_t other : sources_)
      if (const std::string name = includeMisledBy(folderOf(original[at]), original[other], original); !name.empty())
        throw Error(concat("'", original[other], "', in the same command, means another '", name,
                           "' than the one beside it; compile them apart"));
  }

  void swap(const Plan &plan, const Words &original, size_t at, const fs::path &folder) {
    const fs::path source = original[at];
    if (entriesFor(plan, source).empty()) return;
    Applied applied;
    try {
      requireOwnHeaders(original, at);
      applied = applyPlan(plan, {.source = source, .nvccFlags = original, .isStrict = isStrict_, .tracesLines = true},
                          console_);
    } catch (const Error &error) {
      // If the source is at fault, nvcc will say so in the words that the user knows.
      if (isStrict_) throw;
      console_.warning(concat("'", source.string(), "' is compiled as written: ", error.what()), error.location);
    }
    if (!applied.isChanged) return;
    fs::create_directory(folder);
    // The same name gives the same default outputs.
    arguments_[at] = folder / source.filename();
    writeFileAtomically(arguments_[at], applied.text);
    swapped_.emplace_back(arguments_[at], source);
    copiedHeaders_.merge(applied.copiedHeaders);
  }

  static fs::path dependencyFileOf(const Words &arguments, const fs::path &source) {
    const fs::path named = optionValue(arguments, {"-MF", "--dependency-output"}),
                   output = optionValue(arguments, {"-o", "--output-file"});
    return !named.empty() ? named : (output.empty() ? source.filename() : fs::path(output)).replace_extension(".d");
  }

  /// The copies are gone after this run. The object depends on the sources, the headers in them, and the plan.
  void mendDependencies(const fs::path &file) const {
    if (!fs::is_regular_file(file)) return;
    std::string text = readFile(file);
    for (const auto &[copy, source] : swapped_)
      for (size_t at = 0; (at = text.find(escaped(copy), at)) != std::string::npos;)
        text.replace(at, escaped(copy).size(), escaped(source));
    size_t end = text.find('\n');
    while (end != std::string::npos && end > 0 && text[end - 1] == '\\') end = text.find('\n', end + 1);
    end = std::min(end, text.size());
    std::set<fs::path> more = copiedHeaders_;
    more.insert(plan_);
    for (const fs::path &input : more) {
      text.insert(end, " \\\n    " + escaped(input));
      // An empty rule lets make go on if the file is removed.
      if (hasAny(arguments_, {"-MP", "--generate-dependency-targets"})) text += concat("\n", escaped(input), ":\n");
    }
    writeFileAtomically(file, text);
  }

  Words arguments_;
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
