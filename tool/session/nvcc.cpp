// nvcc's command lines, and the three forms in which its tools report errors.
#include "tool/session/nvcc.h"

#include "support/files.h"
#include "support/process.h"
#include "support/text.h"
#include "tool/session/paths.h"

#include <algorithm>
#include <charconv>

namespace warpsmith::tool {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr std::chrono::minutes kTimeout{15};

Outcome runNvcc(const frontend::Toolchain &toolchain, const Words &step, const Words &linking = {}) {
  Words arguments = {toolchain.nvcc.path.string()};
  for (const Words *words : {&toolchain.compileFlags, &step, &linking})
    arguments.insert(arguments.end(), words->begin(), words->end());
  return run({.arguments = arguments, .environment = {{"LC_ALL", "C"}}, .timeout = kTimeout});
}

void require(const Outcome &outcome, std::string_view failure) {
  if (outcome.succeeded()) return;
  const Reason error = firstError(outcome.output);
  if (outcome.timedOut || error.text.empty()) throw Error(concat(failure, ": nvcc ", outcome.describe()));
  throw Error(concat(failure, ": ", error.text), error.location);
}

/// Keeps a name that starts with a dash from being read as a flag.
std::string asOperand(const fs::path &file) { return file.string().starts_with('-') ? "." / file : file; }

Words linesOf(std::string_view text) {
  Words lines;
  std::istringstream stream{std::string(text)};
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

/// Removes `separator` and the number after it from the end of `text`. Zero if they are not there.
unsigned takeNumber(std::string_view &text, char separator) {
  const size_t at = text.rfind(separator);
  if (at == std::string_view::npos) return 0;
  unsigned number = 0;
  const auto [end, error] = std::from_chars(text.begin() + at + 1, text.end(), number);
  if (error != std::errc() || end != text.end()) return 0;
  text.remove_suffix(text.size() - at);
  return number;
}

/// From "file(line)", "file:line" or "file:line:column".
Location locationFrom(std::string_view text) {
  const bool parenthesised = text.ends_with(')');
  if (parenthesised) text.remove_suffix(1);
  const unsigned last = takeNumber(text, parenthesised ? '(' : ':');
  if (last == 0) return {};
  const unsigned line = parenthesised ? 0 : takeNumber(text, ':');
  return line == 0 ? Location{std::string(text), last, 1} : Location{std::string(text), line, last};
}

std::optional<Reason> errorIn(const std::string &line) {
  for (const std::string_view marker : {": error", ": fatal error", ": catastrophic error"}) {
    const size_t at = line.find(marker);
    const size_t text = at == std::string::npos ? at : line.find(": ", at + marker.size());
    if (text != std::string::npos) return Reason{line.substr(text + 2), locationFrom({line.data(), at})};
  }
  for (const std::string_view marker : {"undefined reference to", "multiple definition of", "cannot find "})
    if (const size_t at = line.find(marker); at != std::string::npos) return Reason{line.substr(at), {}};
  for (const std::string_view marker : {" fatal   : ", " error   : "})
    if (const size_t at = line.find(marker); at != std::string::npos)
      return Reason{line.substr(at + marker.size()), {}};
  return std::nullopt;
}

} // namespace

Reason firstError(std::string_view output) {
  const Words lines = linesOf(output);
  for (const std::string &line : lines)
    // Indented lines quote the user's source.
    if (const std::optional<Reason> error = errorIn(line); error && !line.starts_with(' ')) return *error;
  return {lines.empty() ? "" : lines.front(), {}};
}

DeviceCode buildDeviceCode(const frontend::Toolchain &toolchain, const fs::path &source, const fs::path &cubin) {
  const Outcome outcome = runNvcc(toolchain, {"-cubin", "-Xptxas", "-v", "-x", "cu", asOperand(source), "-o", cubin});
  require(outcome, "nvcc rejects the file");
  return {cubin, runtime::readPtxasReport(outcome.output)};
}

void buildProgram(const frontend::Toolchain &toolchain, const fs::path &source, const fs::path &program) {
  Words step = {asOperand(source), "-o", program};
  if (source.extension() != ".cu") step.insert(step.begin(), {"-x", "cu"});
  const Outcome outcome = runNvcc(toolchain, step, toolchain.linkFlags);
  const bool linkFailed = firstError(outcome.output).text.starts_with("undefined reference");
  require(outcome, linkFailed ? "cannot link the program for --run (name its other sources and libraries after --)"
                              : "cannot build the program for --run");
}

TrialBuild::TrialBuild(const frontend::Toolchain &toolchain, const fs::path &source, std::string_view text,
                       const fs::path &folder)
    : toolchain_(toolchain), file_(folder / "warpsmith-output.cu") {
  fs::create_directory(folder);
  writeFileAtomically(file_, text);
  // Through a link, since nvcc splits paths at commas.
  const fs::path headers = folder / "warpsmith-source";
  fs::create_directory_symlink(fs::absolute(folderOf(source)), headers);
  toolchain_.compileFlags.insert(toolchain_.compileFlags.begin(), {"-I", headers});
}

void TrialBuild::checkSyntax() const {
  // The host compiler refuses some of what nvcc's own front end accepts, so both have to see the file.
  const Words step = {"-c", "-Xcompiler", "-fsyntax-only", file_, "-o", fs::path(file_).replace_extension(".o")};
  Outcome outcome = runNvcc(toolchain_, step, {"-fdevice-syntax-only"});
  // Older toolkits lack that option.
  if (!outcome.succeeded() && firstError(outcome.output).location.line == 0) outcome = runNvcc(toolchain_, step);
  require(outcome, "nvcc rejects the rewritten file");
}

fs::path TrialBuild::buildProgram() const {
  fs::path program = fs::path(file_).replace_extension();
  tool::buildProgram(toolchain_, file_, program);
  return program;
}

fs::path TrialBuild::buildLibrary() const {
  fs::path library = fs::path(file_).replace_extension(".so");
  const Words step = {
      "-shared",
      "-Xcompiler",
      "-fPIC,-fvisibility=hidden,-ffunction-sections,-fdata-sections",
      "-Xlinker",
      "--gc-sections,--wrap=cudaGetDriverEntryPointByVersion,--wrap=cudaGetDriverEntryPointByVersion_ptsz",
      file_,
      "-o",
      library};
  // The user's objects are a last resort, since they are seldom position-independent.
  Outcome outcome = runNvcc(toolchain_, step, {"-Xlinker", "--no-undefined"});
  if (!outcome.succeeded() && firstError(outcome.output).location.line == 0)
    outcome = runNvcc(toolchain_, step, toolchain_.linkFlags);
  require(outcome, "nvcc rejects the rewritten file");
  return library;
}

} // namespace warpsmith::tool
