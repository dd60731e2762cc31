// nvcc's command lines, and the three forms in which its tools report errors.
#include "tool/session/nvcc.h"

#include "analysis/frontend/nvcc_flags.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"
#include "tool/session/relocate.h"

#include "tool/session/initializers.h"
#include <algorithm>
#include <charconv>
#include <set>

namespace warpsmith::tool {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr std::chrono::minutes kTimeout{15};

/// For these architectures, or else for the toolchain's own.
Outcome runNvcc(const frontend::Toolchain &toolchain, const Words &step, const Words &linking = {},
                const Words &architectures = {}) {
  Command command{{toolchain.nvcc.path.string()}, frontend::withoutAmbientFlags(), kTimeout};
  command.environment["LC_ALL"] = "C";
  for (const Words *words :
       {architectures.empty() ? &toolchain.compileFlags : &toolchain.commonFlags, &architectures, &step, &linking})
    command.arguments.insert(command.arguments.end(), words->begin(), words->end());
  return run(command);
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

DeviceCode buildDeviceCode(const frontend::Toolchain &toolchain, const frontend::Target &target, const fs::path &source,
                           const fs::path &folder) {
  fs::create_directories(folder);
  DeviceCode code{folder / "device.cubin"};
  Words step{"-cubin", "-Xptxas",         "-v", "--keep",  "--keep-dir", folder, "-x",
             "cu",     asOperand(source), "-o", code.cubin};
  // It ties each machine instruction to its line of the PTX, and changes none.
  if (!toolchain.debugsDevice) step.emplace_back("-lineinfo");
  const Outcome outcome = runNvcc(toolchain, step, {}, {target.flag()});
  require(outcome, "nvcc rejects the file");
  code.kernels = runtime::readPtxasReport(outcome.output);
  for (const fs::path &file : fs::directory_iterator(folder))
    if (file.extension() == ".ptx") code.ptx = file;
  return code;
}

std::string compileUnfused(const frontend::Toolchain &toolchain, const frontend::Target &target,
                           const std::string &text, const fs::path &folder) {
  fs::create_directories(folder);
  writeFileAtomically(folder / "probe.cu", text);
  frontend::Toolchain unfused = toolchain;
  Words &flags = unfused.commonFlags;
  for (auto flag = flags.begin(); flag != flags.end();) {
    const bool isAlone = *flag == "-fmad" || *flag == "--fmad";
    const bool isOwn = flag == flags.begin() || !std::prev(flag)->starts_with("-X");
    const bool fuses = isOwn && (isAlone || flag->starts_with("-fmad=") || flag->starts_with("--fmad="));
    flag = fuses ? flags.erase(flag, std::min(flag + (isAlone ? 2 : 1), flags.end())) : flag + 1;
  }
  require(runNvcc(unfused, {"-ptx", "-w", "-fmad=false", folder / "probe.cu", "-o", folder / "probe.ptx"}, {},
                  {"-arch=compute_" + target.virtualName}),
          "nvcc rejects its probe");
  return readFile(folder / "probe.ptx");
}

std::vector<fs::path> filesReadBy(const frontend::Toolchain &toolchain, const fs::path &source) {
  std::vector<Words> steps{{"-M", "-x", "cu", asOperand(source)}};
  for (const fs::path other : toolchain.linkFlags)
    if (std::set<fs::path>{".cu", ".c", ".cc", ".cpp", ".cxx"}.contains(other.extension()))
      steps.push_back({"-M", other});
  std::vector<fs::path> files;
  for (const Words &step : steps) {
    for (const std::string &line : linesOf(runNvcc(toolchain, step).output)) {
      std::string name;
      const size_t end = line.ends_with(" \\") ? line.size() - 2 : line.size();
      for (size_t at = line.find_first_not_of(' '); at < end; ++at)
        if (line[at] != '\\' || line[at + 1] != ' ') name += line[at];
      files.emplace_back(name);
      // The first rule's line also holds its target.
      if (const size_t colon = name.find(" : "); colon != std::string::npos) files.emplace_back(name.substr(colon + 3));
    }
  }
  return files;
}

void buildProgram(const frontend::Toolchain &toolchain, const fs::path &source, const fs::path &program) {
  std::string input = asOperand(source);
  if (source.extension() != ".cu") {
    // -x applies to every input of a command, objects too.
    const std::string object = program.string() + ".o";
    require(runNvcc(toolchain, {"-c", "-x", "cu", std::exchange(input, object), "-o", object}),
            "cannot build the program for --run");
  }
  const Outcome outcome = runNvcc(toolchain, {input, "-o", program}, toolchain.linkFlags);
  const bool linkFailed = firstError(outcome.output).text.starts_with("undefined reference");
  require(outcome, linkFailed ? "cannot link the program for --run (name its other sources and libraries after --)"
                              : "cannot build the program for --run");
}

TrialBuild::TrialBuild(const frontend::Toolchain &toolchain, const frontend::SourceFile &source,
                       const std::string &text, const fs::path &folder)
    : toolchain_(toolchain), file_(relocate(source, text, folder, "warpsmith-output.cu").file) {}

void TrialBuild::checkSyntax() const {
  std::set<std::string> architectures;
  for (const frontend::Target &target : toolchain_.targets)
    architectures.insert(concat("-gencode=arch=compute_", target.virtualName, ",code=compute_", target.virtualName));
  const Words all(architectures.begin(), architectures.end());
  // The host compiler refuses some of what nvcc's own front end accepts, so both have to see the file.
  const Words step = {"-c", "-Xcompiler", "-fsyntax-only", file_, "-o", fs::path(file_).replace_extension(".o")};
  Outcome outcome = runNvcc(toolchain_, step, {"-fdevice-syntax-only"}, all);
  // Older toolkits lack that option.
  if (!outcome.succeeded() && firstError(outcome.output).location.line == 0)
    outcome = runNvcc(toolchain_, step, {}, all);
  require(outcome, "nvcc rejects the rewritten file");
}

DeviceCode TrialBuild::buildDeviceCode(const frontend::Target &target) const {
  return tool::buildDeviceCode(toolchain_, target, file_,
                               file_.parent_path() / (target.virtualName + "-" + target.realName));
}

std::string TrialBuild::buildFatbin(const frontend::Target &target) const {
  const fs::path fatbin = fs::path(file_).replace_extension(".fatbin");
  require(runNvcc(toolchain_, {"-fatbin", file_, "-o", fatbin}, {}, {target.flag()}),
          "nvcc rejects the rewritten file");
  return readFile(fatbin);
}

fs::path TrialBuild::buildProgram() const {
  fs::path program = fs::path(file_).replace_extension();
  tool::buildProgram(toolchain_, file_, program);
  return program;
}

fs::path TrialBuild::buildLibrary() const {
  const auto beside = [&](const char *extension) { return fs::path(file_).replace_extension(extension); };
  const fs::path object = beside(".library.o"), exports = beside(".map");
  require(
      runNvcc(toolchain_, {"-c", "-Xcompiler", "-fPIC,-fvisibility=hidden,-ffunction-sections,-fdata-sections,-fno-lto",
                           file_, "-o", object}),
      "nvcc rejects the rewritten file");
  writeFileAtomically(object, withoutInitializers(readFile(object)));
  writeFileAtomically(exports, "{ global: warpsmith_*; local: *; };\n");
  std::string linking = "--gc-sections,--version-script=" + exports.string();
  for (const char *name : {"cudaGetDriverEntryPoint", "cudaGetDriverEntryPointByVersion", "cudaStreamIsCapturing"})
    linking += concat(",--wrap=", name, ",--wrap=", name, "_ptsz");
  const Words step = {"-shared", "-Xcompiler", "-fPIC", "-Xlinker", linking, object, "-o", beside(".so")};
  // The user's objects are a last resort, since they are seldom position-independent.
  Outcome outcome = runNvcc(toolchain_, step, {"-Xlinker", "--no-undefined"});
  if (!outcome.succeeded()) outcome = runNvcc(toolchain_, step, toolchain_.linkFlags);
  if (!outcome.succeeded()) throw CheckNotMade("its library cannot be linked: " + firstError(outcome.output).text);
  return beside(".so");
}

} // namespace warpsmith::tool
