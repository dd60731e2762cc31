#include "analysis/frontend/toolchain.h"

#include "analysis/frontend/nvcc_flags.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

#include <algorithm>
#include <cstdlib>
#include <llvm/Support/VersionTuple.h>
#include <optional>
#include <sstream>
#include <unistd.h>

namespace warpsmith::frontend {
namespace {

namespace fs = std::filesystem;

void append(Words &words, const Words &more) { words.insert(words.end(), more.begin(), more.end()); }
bool has(const Words &words, const std::string &word) { return std::ranges::find(words, word) != words.end(); }
std::string trimmed(const std::string &text) { return text.substr(0, text.find_last_not_of(" \r\n") + 1); }

/// As in "90a" for "sm_90a" or "compute_90a".
std::string suffixOf(const std::string &architecture) { return architecture.substr(architecture.find('_') + 1); }

void addTargets(const NvccSteps &steps, std::vector<Target> &targets) {
  for (const DeviceSteps &device : steps.devices) {
    Target target{suffixOf(valueOf(device.compiler, "-arch").value_or(""))};
    target.preprocessing = preprocessingOf(device.preprocessor, steps);
    const size_t before = targets.size();
    for (const Words &assembler : device.assemblers) {
      const std::string name = valueOf(assembler, "-arch=").value_or("");
      target.realName = suffixOf(name);
      if (name.starts_with("sm_")) targets.push_back(target);
    }
    // The driver compiles PTX that has no machine code beside it.
    target.realName = target.virtualName;
    if (targets.size() == before) targets.push_back(target);
  }
}

/// Puts the best of those that `preferred` can run first, or else the best of all.
void orderTargets(std::vector<Target> &targets, const std::string &preferred) {
  std::ranges::stable_sort(targets, std::greater(), [](const Target &target) {
    return std::tuple(capabilityOf(target.virtualName), target.virtualName.size(), capabilityOf(target.realName));
  });
  const int capability = capabilityOf(preferred);
  const auto runs =
      std::ranges::find_if(targets, [&](const Target &one) { return capabilityOf(one.virtualName) <= capability; });
  if (runs != targets.end()) std::rotate(targets.begin(), runs, runs + 1);
}

/// What the driver makes of the newest PTX on a GPU that the build has no machine code for.
void addDriversTarget(std::vector<Target> &targets, const std::string &preferred) {
  const int capability = capabilityOf(preferred);
  const auto isPortable = [&](const Target &target) {
    return capabilityOf(target.virtualName) < capability && std::isdigit(target.virtualName.back());
  };
  const auto source = std::ranges::find_if(targets, isPortable);
  if (source == targets.end()) return;
  const auto serves = [&](const Target &target) {
    return target.virtualName == source->virtualName ? capabilityOf(target.realName) == capability
                                                     : &target < &*source && target.isNamed;
  };
  if (std::ranges::any_of(targets, serves)) return;
  Target compiled = *source;
  compiled.realName = std::to_string(capability);
  compiled.isNamed = false;
  targets.push_back(compiled);
}

void readArithmetic(const DeviceSteps &steps, Toolchain &toolchain) {
  const Words &compiler = steps.compiler;
  const auto isOn = [&](const std::string &name) { return valueOf(compiler, name + "=") == "1"; };
  const auto option = [](const std::string &name, bool on) { return name + (on ? "=true" : "=false"); };
  const Arithmetic &arithmetic = toolchain.arithmetic = {.fusesMultiplyAdd = isOn("-fmad"),
                                                         .flushesDenormals = isOn("-ftz"),
                                                         .roundsQuotients = isOn("-prec_div"),
                                                         .roundsRoots = isOn("-prec_sqrt"),
                                                         .fastMath = has(compiler, "-fast-math")};
  toolchain.isRelocatable = has(compiler, "--device-c");
  toolchain.debugsDevice = has(compiler, "--debug_mode");
  if (arithmetic.fastMath) toolchain.nvrtcOptions.emplace_back("--use_fast_math");
  append(toolchain.nvrtcOptions,
         {option("--ftz", arithmetic.flushesDenormals), option("--prec-div", arithmetic.roundsQuotients),
          option("--prec-sqrt", arithmetic.roundsRoots), option("--fmad", arithmetic.fusesMultiplyAdd)});
  if (const auto limit = steps.assemblers.empty() ? std::nullopt : valueOf(steps.assemblers[0], "-maxrregcount="))
    toolchain.nvrtcOptions.push_back("--maxrregcount=" + *limit);
}

std::vector<fs::path> nvccFolders() {
  std::vector<fs::path> folders;
  const char *path = std::getenv("PATH");
  std::istringstream entries(path ? path : "");
  for (std::string entry; std::getline(entries, entry, ':');)
    if (!entry.empty()) folders.emplace_back(entry);
  for (const char *variable : {"CUDA_HOME", "CUDA_PATH"})
    if (const char *root = std::getenv(variable)) folders.push_back(fs::path(root) / "bin");
  folders.insert(folders.end(), {"/usr/local/cuda/bin", pipToolkit() / "bin"});
  return folders;
}

std::string versionOf(const fs::path &nvcc) {
  Command command;
  command.arguments = {nvcc.string(), "--version"};
  const Outcome outcome = run(command);
  const size_t mark = outcome.output.find(", V");
  if (!outcome.succeeded() || mark == std::string::npos)
    throw Error(nvcc.string() + " does not report its version: " + trimmed(outcome.output));
  const std::string rest = outcome.output.substr(mark + 3);
  return rest.substr(0, rest.find_first_not_of("0123456789."));
}

} // namespace

Nvcc findNvcc() {
  for (const fs::path &folder : nvccFolders()) {
    const fs::path candidate = folder / "nvcc";
    if (access(candidate.c_str(), X_OK) != 0 || !fs::is_regular_file(candidate)) continue;
    // nvcc finds its toolkit from the path that it is called by, so a link to it will not do. A link to a compiler
    // cache, on the other hand, works only under nvcc's name.
    const fs::path target = fs::canonical(candidate);
    const fs::path path = target.filename() == "nvcc" ? target : fs::absolute(candidate);
    return {path, path.parent_path().parent_path(), versionOf(path)};
  }
  throw Error("cannot find nvcc; install the CUDA Toolkit, and put its bin folder on PATH or set CUDA_HOME");
}

int capabilityOf(const std::string &architecture) {
  const size_t digits = architecture.find_first_of("0123456789");
  return digits == std::string::npos ? 0 : std::stoi(architecture.substr(digits, 3));
}

Toolchain makeToolchain(const Words &flags, const std::string &preferredArchitecture, Preference preference) {
  // On a full disk, nvcc fails in ways that look like faults of the flags or the code.
  constexpr uintmax_t kMebibytesForNvcc = 32;
  std::error_code none;
  requireRoom(fs::temp_directory_path(none), kMebibytesForNvcc);
  const SortedFlags sorted = sortFlags(expandFlags(flags));
  Toolchain toolchain{.nvcc = findNvcc(), .commonFlags = sorted.compile, .linkFlags = sorted.link};
  if (llvm::VersionTuple release; !release.tryParse(toolchain.nvcc.version) && release < llvm::VersionTuple(12, 4))
    throw Error(toolchain.nvcc.path.string() + " is of CUDA " + toolchain.nvcc.version +
                ", and warpsmith needs 12.4 or later");
  const auto stepsWith = [&](const Words &architectures) {
    Words words = sorted.compile;
    append(words, architectures);
    return stepsOf(toolchain.nvcc.path, words);
  };

  const bool takesPreferred = sorted.architecture.empty() && !preferredArchitecture.empty();
  const NvccSteps steps = stepsWith(takesPreferred ? Words{"-arch=" + preferredArchitecture} : sorted.architecture);
  addTargets(steps, toolchain.targets);
  orderTargets(toolchain.targets, preferredArchitecture);
  toolchain.architecture = toolchain.targets.front().architecture();
  if (takesPreferred && preference == Preference::Likely) {
    std::vector<Target> defaults;
    addTargets(stepsWith({}), defaults);
    for (Target &target : toolchain.targets) target.isNamed = false;
    if (defaults[0].architecture() != toolchain.architecture) toolchain.targets.push_back(defaults[0]);
  }
  addDriversTarget(toolchain.targets, preferredArchitecture);

  toolchain.compileFlags = sorted.compile;
  toolchain.compileFlags.push_back("-arch=" + toolchain.architecture);
  toolchain.host = preprocessingOf(steps.hostPreprocessor, steps);
  readArithmetic(steps.devices.front(), toolchain);
  return toolchain;
}

} // namespace warpsmith::frontend
