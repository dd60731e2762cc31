#include "analysis/frontend/nvcc_flags.h"

#include "support/error.h"
#include "support/files.h"
#include "support/words.h"

#include <array>
#include <cstdint>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <string_view>

namespace warpsmith::frontend {
namespace {

enum class Purpose : uint8_t { Compile, Architecture, Link, Phase, RelocatablePhase, Output };

struct FlagGroup {
  Purpose purpose;
  bool takesValue;
  /// Each with a space on both sides.
  std::string_view names;
};

constexpr std::array kGroups = {
    FlagGroup{Purpose::Architecture, true, " -arch --gpu-architecture -code --gpu-code -gencode --generate-code "},
    FlagGroup{Purpose::Link, true,
              " -l --library -L --library-path -Xlinker --linker-options -Xnvlink"
              " --nvlink-options -cudart --cudart -cudadevrt --cudadevrt "},
    FlagGroup{Purpose::Phase, false,
              " -c --compile -cubin --cubin -ptx --ptx -fatbin --fatbin -cuda --cuda -E"
              " --preprocess -M --generate-dependencies -MM"
              " --generate-nonsystem-dependencies -dw --device-w "},
    FlagGroup{Purpose::RelocatablePhase, false, " -dc --device-c "},
    FlagGroup{Purpose::Output, false,
              " -link --link -lib --lib -run --run -shared --shared -dlink --device-link -dlto"
              " --dlink-time-opt -MD --generate-dependencies-with-compile -MMD"
              " --generate-nonsystem-dependencies-with-compile -MP"
              " --generate-dependency-targets -keep --keep -save-temps --save-temps -v"
              " --verbose -dryrun --dryrun "},
    FlagGroup{Purpose::Output, true,
              " -o --output-file -odir --output-directory -MF --dependency-output -MT"
              " --dependency-target-name -keep-dir --keep-dir -x --x -run-args --run-args"
              " -time --time "},
    // Listed so that their values are not taken for flags or for files.
    FlagGroup{Purpose::Compile, true,
              " -D --define-macro -U --undefine-macro -I --include-path -isystem"
              " --system-include -include --pre-include -Xcompiler --compiler-options -Xptxas"
              " --ptxas-options -Xcudafe -Xcicc -Xfatbin -ccbin --compiler-bindir "},
};

const FlagGroup *groupOf(const std::string &name) {
  for (const FlagGroup &group : kGroups)
    if (group.names.find(" " + name + " ") != std::string_view::npos) return &group;
  return nullptr;
}

bool isInputFile(std::string_view word) {
  if (word.starts_with('-')) return false;
  for (const char *suffix : {".cu", ".c", ".cc", ".cpp", ".cxx", ".o", ".a", ".so"})
    if (word.ends_with(suffix)) return true;
  return false;
}

/// The name in `-arch=sm_90` or `-lm`. Long flags that start with `-l` are not libraries.
std::string nameOf(const std::string &flag) {
  std::string name = flag.substr(0, flag.find('='));
  if (groupOf(name)) return name;
  constexpr std::string_view kNotLibraries = " -lineinfo -ldir -lto -ltoir ";
  const bool isLibrary = flag.starts_with("-l") && kNotLibraries.find(" " + name + " ") == std::string_view::npos;
  return isLibrary || flag.starts_with("-L") ? flag.substr(0, 2) : name;
}

constexpr const char *kPrepended = "NVCC_PREPEND_FLAGS", *kAppended = "NVCC_APPEND_FLAGS";

std::vector<std::string> flagsIn(const std::string &text, const std::string &where) {
  const auto words = splitWords(text);
  if (!words) throw Error("a quote is not closed", {where});
  return *words;
}

void addExpanded(const std::vector<std::string> &flags, const std::filesystem::path &folder, int depth,
                 std::vector<std::string> &expanded, std::vector<std::filesystem::path> *files) {
  constexpr int kDeepestOptionsFile = 8;
  if (depth > kDeepestOptionsFile) throw Error("nvcc's options files include each other");
  for (size_t i = 0; i < flags.size(); ++i) {
    auto [name, list] = llvm::StringRef(flags[i]).split('=');
    if ((name != "--options-file" && name != "-optf") || (list.empty() && i + 1 == flags.size())) {
      expanded.push_back(flags[i]);
      continue;
    }
    if (list.empty()) list = flags[++i];
    for (const llvm::StringRef one : llvm::split(list, ',')) {
      const std::filesystem::path file = folder / one.str();
      if (files) files->push_back(file);
      addExpanded(flagsIn(readFile(file), file), folder, depth + 1, expanded, files);
    }
  }
}

} // namespace

std::vector<std::string> expandOptionsFiles(const std::vector<std::string> &flags, const std::filesystem::path &folder,
                                            std::vector<std::filesystem::path> *files) {
  std::vector<std::string> expanded;
  addExpanded(flags, folder, 0, expanded, files);
  return expanded;
}

std::vector<std::string> expandFlags(const std::vector<std::string> &flags, std::vector<std::filesystem::path> *files) {
  const auto ambient = [](const char *variable) {
    const char *text = std::getenv(variable);
    return flagsIn(text ? text : "", variable);
  };
  std::vector<std::string> all = ambient(kPrepended);
  llvm::append_range(all, flags);
  llvm::append_range(all, ambient(kAppended));
  return expandOptionsFiles(all, {}, files);
}

std::map<std::string, std::string> withoutAmbientFlags() { return {{kPrepended, ""}, {kAppended, ""}}; }

std::vector<std::string> hostCompilerFlags(const std::vector<std::string> &flags) {
  std::vector<std::string> kept;
  for (size_t i = 0; i < flags.size(); ++i) {
    const std::string name = nameOf(flags[i]);
    const bool namesCompiler = name == "-ccbin" || name == "--compiler-bindir";
    if (namesCompiler || name.ends_with("-allow-unsupported-compiler")) kept.push_back(flags[i]);
    if (namesCompiler && name == flags[i]) kept.push_back(flags.at(++i));
  }
  return kept;
}

SortedFlags sortFlags(const std::vector<std::string> &flags) {
  SortedFlags sorted;
  std::vector<std::string> files;
  bool links = true;
  for (size_t i = 0; i < flags.size(); ++i) {
    if (isInputFile(flags[i])) {
      files.push_back(flags[i]);
      continue;
    }
    const std::string name = nameOf(flags[i]);
    const FlagGroup *group = groupOf(name);
    std::vector<std::string> words{flags[i]};
    if (group && group->takesValue && name == flags[i]) {
      if (++i == flags.size()) throw Error("the nvcc flag " + name + " needs a value");
      words.push_back(flags[i]);
    }
    const auto addTo = [&](std::vector<std::string> &list) { list.insert(list.end(), words.begin(), words.end()); };
    switch (group ? group->purpose : Purpose::Compile) {
    case Purpose::Compile: addTo(sorted.compile); break;
    case Purpose::Architecture: addTo(sorted.architecture); break;
    case Purpose::Link: addTo(sorted.link); break;
    case Purpose::RelocatablePhase: sorted.compile.emplace_back("-rdc=true"); [[fallthrough]];
    case Purpose::Phase: links = false; break;
    case Purpose::Output: break;
    }
  }
  // A command that only compiles names the source itself; one that links names the rest of the program.
  if (links) sorted.link.insert(sorted.link.begin(), files.begin(), files.end());
  return sorted;
}

} // namespace warpsmith::frontend
