#include "analysis/frontend/preprocessing.h"

#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

namespace warpsmith::frontend {
namespace {

namespace fs = std::filesystem;

/// What the host compiler says of a file that includes nothing.
struct Answer {
  /// By name, with the parameters of those that take any.
  std::map<std::string, std::string> macros;
  std::vector<IncludeFolder> folders;
};

Answer ask(Command command) {
  const TemporaryFolder folder;
  const fs::path question = folder.path() / "question.cpp", macros = folder.path() / "macros";
  std::string text;
  for (const char *name : {"__has_feature", "__has_extension", "__has_warning", "__is_identifier", "__has_embed"})
    text += concat("#ifndef ", name, "\n#define ", kLackingPrefix, name, "\n#endif\n");
  writeFileAtomically(question, text);
  command.arguments.insert(command.arguments.end(), {"-dM", "-v", question, "-o", macros});
  command.environment["LC_ALL"] = "C";
  const Outcome outcome = run(command);
  if (!outcome.succeeded())
    throw Error(concat("nvcc's host compiler rejects these flags: ",
                       llvm::StringRef(outcome.output).substr(outcome.output.find("error")).split('\n').first.str()));

  Answer answer;
  const std::string definitions = readFile(macros);
  for (llvm::StringRef line : llvm::split(definitions, '\n'))
    if (line.consume_front("#define ")) answer.macros.emplace(line.split(' ').first, line.split(' ').second);
  std::optional<bool> isForQuotesOnly;
  for (const llvm::StringRef line : llvm::split(outcome.output, '\n')) {
    if (line.starts_with("End of search list")) break;
    if (line.ends_with("search starts here:"))
      isForQuotesOnly = line.contains('"');
    else if (isForQuotesOnly && line.starts_with(" "))
      answer.folders.push_back({.path = line.drop_front().str(), .isForQuotesOnly = *isForQuotesOnly});
  }
  return answer;
}

/// The values of an option that may be written with or without a blank.
Words valuesOf(const Words &command, const std::string &option) {
  Words values;
  for (size_t i = 0; i < command.size(); ++i)
    if (command[i].starts_with(option))
      values.push_back(command[i] == option && i + 1 < command.size() ? command[++i]
                                                                      : command[i].substr(option.size()));
  return values;
}

Words foldersOf(const Words &command, std::initializer_list<const char *> options) {
  Words folders;
  for (const char *option : options) llvm::append_range(folders, valuesOf(command, option));
  return folders;
}

bool isAmong(const fs::path &folder, const Words &others) {
  return llvm::any_of(others, [&](const std::string &other) { return sameFile(folder, other); });
}

void classify(std::vector<IncludeFolder> &folders, const Words &command, const NvccSteps &steps, const Answer &plain) {
  Words platform = foldersOf(steps.toolkitIncludes, {"-I", "-isystem"}), own = foldersOf(command, {"-I", "-iquote"});
  for (const IncludeFolder &folder : plain.folders) platform.push_back(folder.path);
  if (const char *path = std::getenv("CPATH"))
    for (const llvm::StringRef folder : llvm::split(path, ':')) own.push_back(folder.empty() ? "." : folder.str());
  const Words libraries = valuesOf(command, "-isystem");
  for (IncludeFolder &folder : folders) {
    if (isAmong(folder.path, platform))
      folder.kind = fs::exists(folder.path / "stdarg.h") ? IncludeFolder::Kind::Builtin : IncludeFolder::Kind::Platform;
    else if (!isAmong(folder.path, own) || isAmong(folder.path, libraries))
      folder.kind = IncludeFolder::Kind::Library;
  }
}

/// System headers work only if they know that Clang reads them, so these are for the user's code alone.
bool identifiesNvcc(const std::string &macro) {
  return macro.starts_with("__NVCC") || macro.starts_with("__CUDACC_") || macro.starts_with("__CUDA_API_VER") ||
         macro == "__CUDA_ARCH_LIST__";
}

/// Without the source, the output and the files that come before the source.
Words withoutFiles(const Words &command) {
  Words rest;
  for (size_t i = 0; i < command.size(); ++i) {
    if (command[i] == "-include" || command[i] == "-o")
      ++i;
    else if (command[i] != "source.cu")
      rest.push_back(command[i]);
  }
  return rest;
}

} // namespace

Preprocessing preprocessingOf(const Words &command, const NvccSteps &steps) {
  const Words &deviceCompiler = steps.devices.front().compiler;
  const std::optional<std::string> standard = valueOf(command, "-std=");
  Command plainCommand{{command.front(), "-E", "-x", "c++"}, {{"CPATH", ""}, {"CPLUS_INCLUDE_PATH", ""}}};
  if (standard) plainCommand.arguments.push_back("-std=" + *standard);
  const Answer plain = ask(plainCommand);
  Answer flagged = ask({withoutFiles(command)});
  classify(flagged.folders, command, steps, plain);

  Preprocessing result{.folders = std::move(flagged.folders)};
  result.arguments = {"-std=" + standard.value_or("gnu++" + valueOf(deviceCompiler, "--c++").value_or("17"))};
  // Flags for the host compiler do not reach nvcc's own front end, which decides what the types are.
  result.arguments.emplace_back(llvm::is_contained(deviceCompiler, "--unsigned_chars") ? "-funsigned-char"
                                                                                       : "-fsigned-char");
  if (llvm::is_contained(command, "-fms-extensions")) result.arguments.emplace_back("-fms-extensions");
  for (const auto &[name, value] : flagged.macros) {
    const auto unasked = plain.macros.find(name);
    if (name == "__CUDACC__" || name == "__CUDA_ARCH__") continue; // Clang defines these itself.
    if (!identifiesNvcc(name) && (unasked == plain.macros.end() || unasked->second != value))
      result.arguments.push_back(concat("-D", name, "=", value));
    else if (!name.ends_with(')'))
      result.compilerMacros[name] = value;
  }
  for (const auto &[name, value] : plain.macros)
    if (!flagged.macros.contains(name)) result.arguments.push_back("-U" + name.substr(0, name.find('(')));
  for (const std::string &file : valuesOf(command, "-include"))
    if (file != "cuda_runtime.h") result.arguments.insert(result.arguments.end(), {"-include", file});
  return result;
}

} // namespace warpsmith::frontend
