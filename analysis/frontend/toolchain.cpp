#include "analysis/frontend/toolchain.h"

#include "analysis/frontend/nvcc_flags.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/words.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <unistd.h>

namespace warpsmith::frontend {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

void append(Words &words, const Words &more) { words.insert(words.end(), more.begin(), more.end()); }
bool has(const Words &words, const std::string &word) { return std::ranges::find(words, word) != words.end(); }

std::string trimmed(const std::string &text) { return text.substr(0, text.find_last_not_of(" \r\n") + 1); }

/// What follows `prefix` in the last word that starts with it, or the next word if nothing does.
std::optional<std::string> valueOf(const Words &words, const std::string &prefix) {
  for (size_t i = words.size(); i-- > 0;) {
    if (words[i] == prefix && i + 1 < words.size()) return words[i + 1];
    if (words[i].starts_with(prefix)) return words[i].substr(prefix.size());
  }
  return std::nullopt;
}

Words shellWords(const std::string &line) { return splitWords(line).value_or(Words()); }

/// The steps that nvcc would take to compile a file.
struct DryRun {
  Words toolkitIncludes;
  Words hostPreprocessor, devicePreprocessor;
  /// One for each architecture.
  std::vector<Words> deviceCompilers;
  Words assembler;
};

DryRun dryRun(const Nvcc &nvcc, const Words &flags) {
  Command command;
  command.arguments = {nvcc.path.string(), "--dryrun", "-c", "source.cu"};
  append(command.arguments, flags);
  const Outcome outcome = run(command);
  if (!outcome.succeeded()) throw Error("nvcc rejects these flags: " + trimmed(outcome.output));

  DryRun steps;
  std::istringstream lines(outcome.output);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("#$ ")) continue;
    if (line.starts_with("#$ INCLUDES=")) steps.toolkitIncludes = shellWords(line.substr(line.find('=') + 1));
    const Words words = shellWords(line.substr(3));
    if (words.empty()) continue;
    if (words[0].ends_with("cicc"))
      steps.deviceCompilers.push_back(words);
    else if (words[0].ends_with("ptxas"))
      steps.assembler = words;
    else if (has(words, "-E"))
      (valueOf(words, "-D__CUDA_ARCH__=") ? steps.devicePreprocessor : steps.hostPreprocessor) = words;
  }
  if (steps.deviceCompilers.empty() || steps.devicePreprocessor.empty() || steps.hostPreprocessor.empty())
    throw Error("with these flags nvcc compiles no device code");
  return steps;
}

long numberOf(const std::string &architecture) {
  return std::strtol(architecture.substr(architecture.find('_') + 1).c_str(), nullptr, 10);
}

void chooseArchitecture(const DryRun &steps, const std::string &preferred, Toolchain &toolchain) {
  Words named;
  for (const Words &compiler : steps.deviceCompilers) {
    const std::string virtualName = valueOf(compiler, "-arch").value_or("");
    named.push_back("sm_" + virtualName.substr(virtualName.find('_') + 1));
  }
  std::ranges::stable_sort(named, std::greater(), numberOf);
  const auto runs =
      std::ranges::find_if(named, [&](const auto &name) { return numberOf(name) <= numberOf(preferred); });
  toolchain.architecture = runs == named.end() ? named.front() : *runs;
  std::erase(named, toolchain.architecture);
  toolchain.otherArchitectures = named;
}

void readArithmetic(const DryRun &steps, Toolchain &toolchain) {
  const Words &compiler = steps.deviceCompilers.front();
  const auto isOn = [&](const std::string &name) { return valueOf(compiler, name + "=") == "1"; };
  const auto option = [](const std::string &name, bool on) { return name + (on ? "=true" : "=false"); };
  toolchain.fastMath = has(compiler, "-fast-math");
  toolchain.flushesDenormals = isOn("-ftz");
  toolchain.roundsQuotients = isOn("-prec_div");
  toolchain.fusesMultiplyAdd = isOn("-fmad");
  if (toolchain.fastMath) toolchain.nvrtcOptions.emplace_back("--use_fast_math");
  append(toolchain.nvrtcOptions,
         {option("--ftz", toolchain.flushesDenormals), option("--prec-div", toolchain.roundsQuotients),
          option("--prec-sqrt", isOn("-prec_sqrt")), option("--fmad", toolchain.fusesMultiplyAdd)});
  if (const auto limit = valueOf(steps.assembler, "-maxrregcount="))
    toolchain.nvrtcOptions.push_back("--maxrregcount=" + *limit);
}

bool identifiesNvcc(const std::string &macro) {
  return macro.starts_with("__NVCC") || macro.starts_with("__CUDACC_") || macro.starts_with("__CUDA_API_VER") ||
         macro == "__CUDA_ARCH_LIST__";
}

void addDefinition(const std::string &definition, Words &arguments, Toolchain &toolchain) {
  const size_t equals = definition.find('=');
  const std::string name = definition.substr(0, equals);
  if (name == "__CUDACC__" || name == "__CUDA_ARCH__") return; // Clang defines these itself.
  if (identifiesNvcc(name))
    toolchain.identityMacros[name] = equals == std::string::npos ? "1" : definition.substr(equals + 1);
  else
    arguments.push_back("-D" + definition);
}

/// Of what nvcc tells the host compiler's preprocessor, the part that changes a program's meaning.
Words clangArguments(const Words &preprocessor, const DryRun &steps, Toolchain &toolchain) {
  const std::string standard = "gnu++" + valueOf(steps.deviceCompilers.front(), "--c++").value_or("17");
  Words arguments{"-std=" + valueOf(preprocessor, "-std=").value_or(standard)};
  const Words typeFlags{"-funsigned-char", "-fsigned-char", "-fshort-enums", "-fshort-wchar", "-fms-extensions"};
  for (size_t i = 1; i < preprocessor.size(); ++i) {
    const std::string &word = preprocessor[i];
    const auto value = [&](size_t length) { return word.size() > length ? word.substr(length) : preprocessor.at(++i); };
    if (has(steps.toolkitIncludes, word)) {
      append(arguments, {"-isystem", value(2)});
    } else if (word.starts_with("-D")) {
      addDefinition(value(2), arguments, toolchain);
    } else if (word == "-include" && preprocessor.at(i + 1) == "cuda_runtime.h") {
      ++i; // Clang's own headers include it.
    } else if (word == "-fopenmp") {
      arguments.emplace_back("-D_OPENMP=201511");
    } else if (has(typeFlags, word)) {
      arguments.push_back(word);
    } else {
      for (const std::string flag : {"-U", "-I", "-isystem", "-iquote", "-idirafter", "-include"})
        if (word.starts_with(flag)) append(arguments, {flag, value(flag.size())});
    }
  }
  if (has(steps.deviceCompilers.front(), "--device-c")) arguments.emplace_back("-fgpu-rdc");
  return arguments;
}

/// Makes Clang use the host compiler's standard library, and headers such as omp.h that come with that compiler.
Words hostLibraryArguments(const std::string &hostCompiler) {
  Command command;
  command.arguments = {hostCompiler, "-print-file-name=crtbegin.o"};
  const fs::path startFile = trimmed(run(command).output);
  std::error_code ignored;
  if (!startFile.is_absolute() || !fs::exists(startFile, ignored)) return {};
  const fs::path folder = startFile.parent_path();
  return {"--gcc-install-dir=" + folder.string(), "-idirafter", (folder / "include").string()};
}

void readHostIdentity(const DryRun &steps, Toolchain &toolchain) {
  const auto version = valueOf(steps.deviceCompilers.front(), "--gnu_version=");
  if (!version) return;
  const int number = std::stoi(*version);
  toolchain.identityMacros["__GNUC__"] = std::to_string(number / 10000);
  toolchain.identityMacros["__GNUC_MINOR__"] = std::to_string(number / 100 % 100);
}

std::vector<fs::path> nvccFolders() {
  std::vector<fs::path> folders;
  const char *path = std::getenv("PATH");
  std::istringstream entries(path ? path : "");
  for (std::string entry; std::getline(entries, entry, ':');)
    if (!entry.empty()) folders.emplace_back(entry);
  for (const char *variable : {"CUDA_HOME", "CUDA_PATH"})
    if (const char *root = std::getenv(variable)) folders.push_back(fs::path(root) / "bin");
  folders.emplace_back("/usr/local/cuda/bin");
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

Toolchain makeToolchain(const Words &flags, const std::string &preferredArchitecture) {
  // On a full disk, nvcc fails in ways that look like faults of the flags or the code.
  constexpr uintmax_t kMebibytesForNvcc = 32;
  std::error_code none;
  requireRoom(fs::temp_directory_path(none), kMebibytesForNvcc);
  const SortedFlags sorted = sortFlags(flags);
  Toolchain toolchain;
  toolchain.nvcc = findNvcc();
  toolchain.flagsNameArchitecture = !sorted.architecture.empty();
  toolchain.architecture = preferredArchitecture;
  if (toolchain.flagsNameArchitecture || preferredArchitecture.empty()) {
    Words withArchitectures = sorted.compile;
    append(withArchitectures, sorted.architecture);
    chooseArchitecture(dryRun(toolchain.nvcc, withArchitectures), preferredArchitecture, toolchain);
  }
  toolchain.compileFlags = sorted.compile;
  toolchain.compileFlags.push_back("-arch=" + toolchain.architecture);
  toolchain.linkFlags = sorted.link;

  const DryRun steps = dryRun(toolchain.nvcc, toolchain.compileFlags);
  readArithmetic(steps, toolchain);
  readHostIdentity(steps, toolchain);
  const Words hostLibrary = hostLibraryArguments(steps.hostPreprocessor.front());
  toolchain.deviceArguments = clangArguments(steps.devicePreprocessor, steps, toolchain);
  toolchain.hostArguments = clangArguments(steps.hostPreprocessor, steps, toolchain);
  append(toolchain.deviceArguments, hostLibrary);
  append(toolchain.hostArguments, hostLibrary);
  return toolchain;
}

} // namespace warpsmith::frontend
