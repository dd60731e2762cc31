// Includes are found by their text alone, which errs towards finding too many.
#include "tool/session/paths.h"

#include "analysis/frontend/nvcc_flags.h"
#include "analysis/frontend/parse.h"
#include "runtime/capture/manifest.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "tool/session/nvcc.h"

#include <algorithm>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <set>

namespace warpsmith::tool {
namespace {

namespace fs = std::filesystem;

bool isFile(const fs::path &path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

/// `openers` are the characters that may precede a name.
std::vector<std::string> includesOf(std::string_view text, std::string_view openers = "\"<") {
  constexpr std::string_view directive = "include";
  std::vector<std::string> names;
  for (size_t hash = text.find('#'); hash != std::string_view::npos; hash = text.find('#', hash + 1)) {
    const size_t word = text.find_first_not_of(" \t", hash + 1);
    if (word == std::string_view::npos || !text.substr(word).starts_with(directive)) continue;
    const size_t open = text.find_first_not_of(" \t", word + directive.size());
    if (open == std::string_view::npos || openers.find(text[open]) == std::string_view::npos) continue;
    const size_t close = text.find_first_of("\">\n", open + 1);
    if (close != std::string_view::npos) names.emplace_back(text.substr(open + 1, close - open - 1));
  }
  return names;
}

std::vector<fs::path> includeFolders(const std::vector<std::string> &flags) {
  std::vector<fs::path> folders;
  for (size_t i = 0; i < flags.size(); ++i) {
    for (const std::string_view option : {"--include-path", "-I"}) {
      if (!flags[i].starts_with(option)) continue;
      std::string value = flags[i].substr(option.size());
      if (value.starts_with('=')) value.erase(0, 1);
      std::istringstream list(value.empty() && i + 1 < flags.size() ? flags[i + 1] : value);
      for (std::string folder; std::getline(list, folder, ',');) folders.emplace_back(folder);
    }
  }
  return folders;
}

/// The source and the headers that it names, in branches that these flags leave out too.
std::vector<fs::path> namedBy(const fs::path &source, std::vector<fs::path> folders) {
  std::vector<fs::path> files = {source};
  std::set<fs::path> seen;
  folders.emplace_back();
  for (size_t next = 0; next < files.size(); ++next) {
    folders.back() = folderOf(files[next]);
    for (const std::string &name : includesOf(readFile(files[next])))
      for (const fs::path &folder : folders)
        if (isFile(folder / name) && seen.insert(fs::canonical(folder / name)).second) files.push_back(folder / name);
  }
  return files;
}

/// Whatever the flags and the program's arguments may name, alone, as a value or as a library.
std::vector<fs::path> namedIn(const std::vector<std::string> &words) {
  std::vector<fs::path> files;
  std::vector<std::string> folders, libraries;
  for (size_t i = 0; i < words.size(); ++i) {
    const llvm::StringRef word = words[i];
    llvm::SmallVector<llvm::StringRef> parts{word};
    llvm::SplitString(word, parts, "=,@");
    for (const llvm::StringRef part : parts) files.emplace_back(part.str());
    if (word.starts_with("-L") || word.starts_with("-l"))
      (word[1] == 'L' ? folders : libraries)
          .push_back(word.size() == 2 && i + 1 < words.size() ? words[i + 1] : word.substr(2).str());
  }
  for (const fs::path folder : folders)
    for (const std::string &library : libraries)
      for (const char *suffix : {".a", ".so"}) files.push_back(folder / concat("lib", library, suffix));
  return files;
}

std::vector<fs::path> outputsOf(const Options &options, bool writesPlan) {
  std::vector<fs::path> outputs = options.reports;
  for (const fs::path &output : {options.output, writesPlan ? options.plan : fs::path()})
    if (!output.empty()) outputs.push_back(output);
  return outputs;
}

std::vector<fs::path> filesOf(const runtime::Capture &capture) {
  std::vector<fs::path> files{capture.folder / runtime::manifestName};
  for (const runtime::CapturedKernel &kernel : capture.kernels) {
    files.push_back(capture.folder / kernel.cubin);
    for (const runtime::CapturedLaunch &launch : kernel.launches)
      for (const runtime::Allocation &allocation : launch.allocations)
        files.push_back(capture.folder / allocation.contents);
  }
  return files;
}

} // namespace

fs::path folderOf(const fs::path &file) { return file.has_parent_path() ? file.parent_path() : "."; }

void refuseToReplace(const std::vector<fs::path> &outputs, const std::vector<fs::path> &inputs) {
  for (const fs::path &output : outputs)
    for (const fs::path &input : inputs)
      if (isFile(input) && sameFile(output, input))
        throw UsageError(concat("writing '", output.string(), "' would overwrite the input '", input.string(), "'"));
}

void checkPaths(const Options &options, bool writesPlan) {
  constexpr uintmax_t kMostMebibytes = 64;
  if (std::error_code error; fs::file_size(options.source, error) > kMostMebibytes << 20 && !error)
    throw Error(concat("'", options.source.string(), "' is larger than the limit of ", kMostMebibytes, " MiB"));
  const std::string text = readFile(options.source);
  frontend::requireBytewiseEncoding(text, options.source);
  if (text.find_first_not_of(" \t\r\n") == std::string::npos)
    throw Error(concat("'", options.source.string(), "' is empty"));

  const std::vector<fs::path> outputs = outputsOf(options, writesPlan);
  refuseToReplace(outputs, {options.source, writesPlan ? fs::path() : options.plan});
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    if (std::any_of(outputs.begin(), output, [&](const fs::path &other) { return sameFile(*output, other); }) &&
        !fs::is_other(*output))
      throw UsageError(concat("'", output->string(), "' is named for two outputs"));
    checkWritable(*output);
  }
}

void protectInputs(const Options &options, const frontend::Toolchain &toolchain, bool writesPlan) {
  std::vector<fs::path> outputs = outputsOf(options, writesPlan);
  std::erase_if(outputs, [](const fs::path &output) { return !isFile(output); });
  if (outputs.empty()) return;
  std::vector<fs::path> folders;
  for (const frontend::IncludeFolder &folder : toolchain.host.folders)
    if (folder.kind == frontend::IncludeFolder::Kind::User) folders.push_back(folder.path);
  std::vector<fs::path> inputs = namedBy(options.source, folders);
  llvm::append_range(inputs, options.buildFiles);
  llvm::append_range(inputs, namedIn(frontend::expandFlags(options.nvccFlags, &inputs)));
  llvm::append_range(inputs, namedIn(options.runArguments.value_or(std::vector<std::string>())));
  llvm::append_range(inputs, filesReadBy(toolchain, options.source));
  inputs.push_back(toolchain.nvcc.path);
  if (!options.capture.empty()) llvm::append_range(inputs, filesOf(runtime::readCapture(options.capture)));
  refuseToReplace(outputs, inputs);
}

bool outputNeedsIncludePath(const Options &options, std::string_view sourceText) {
  std::vector<fs::path> searched = includeFolders(options.nvccFlags);
  searched.insert(searched.begin(), folderOf(options.output));
  return std::ranges::any_of(includesOf(sourceText, "\""), [&](const std::string &name) {
    const fs::path header = folderOf(options.source) / name;
    return isFile(header) &&
           std::ranges::none_of(searched, [&](const fs::path &folder) { return sameFile(folder / name, header); });
  });
}

} // namespace warpsmith::tool
