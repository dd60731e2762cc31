// Includes are found by their text alone, which errs towards finding too many.
#include "tool/session/paths.h"

#include "runtime/capture/manifest.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

#include <algorithm>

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

/// The source, the files named among nvcc's flags, the headers that they reach, and the capture.
std::vector<fs::path> inputsOf(const Options &options) {
  std::vector<fs::path> inputs = {options.source};
  std::vector<fs::path> folders = includeFolders(options.nvccFlags);
  folders.emplace_back();
  for (size_t next = 0; next < inputs.size(); ++next) {
    folders.back() = folderOf(inputs[next]);
    for (const std::string &name : includesOf(readFile(inputs[next])))
      for (const fs::path &folder : folders)
        if (isFile(folder / name) &&
            std::ranges::none_of(inputs, [&](const fs::path &known) { return sameFile(known, folder / name); }))
          inputs.push_back(folder / name);
  }
  for (const std::string &flag : options.nvccFlags)
    if (isFile(flag)) inputs.emplace_back(flag);
  if (!options.capture.empty()) inputs.push_back(options.capture / runtime::manifestName);
  return inputs;
}

} // namespace

fs::path folderOf(const fs::path &file) { return file.has_parent_path() ? file.parent_path() : "."; }

void checkPaths(const Options &options, bool writesPlan) {
  constexpr uintmax_t kMostMebibytes = 64;
  if (std::error_code error; fs::file_size(options.source, error) > kMostMebibytes << 20 && !error)
    throw Error(concat("'", options.source.string(), "' is larger than the limit of ", kMostMebibytes, " MiB"));
  if (readFile(options.source).find_first_not_of(" \t\r\n") == std::string::npos)
    throw Error(concat("'", options.source.string(), "' is empty"));

  std::vector<fs::path> outputs = options.reports;
  for (const fs::path &output : {options.output, writesPlan ? options.plan : fs::path()})
    if (!output.empty()) outputs.push_back(output);
  std::vector<fs::path> inputs = inputsOf(options);
  if (!writesPlan) inputs.push_back(options.plan);
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    for (const fs::path &input : inputs)
      if (sameFile(*output, input))
        throw UsageError(concat("writing '", output->string(), "' would overwrite the input '", input.string(), "'"));
    if (std::any_of(outputs.begin(), output, [&](const fs::path &other) { return sameFile(*output, other); }) &&
        !fs::is_other(*output))
      throw UsageError(concat("'", output->string(), "' is named for two outputs"));
    checkWritable(*output);
  }
}

std::string includeMisledBy(const fs::path &folder, const fs::path &source, const std::vector<std::string> &flags) {
  std::vector<fs::path> searched = includeFolders(flags);
  searched.insert(searched.begin(), folderOf(source));
  for (const std::string &name : includesOf(readFile(source))) {
    const auto meant = std::ranges::find_if(searched, [&](const fs::path &one) { return isFile(one / name); });
    if (isFile(folder / name) && meant != searched.end() && !sameFile(*meant / name, folder / name)) return name;
  }
  return "";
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
