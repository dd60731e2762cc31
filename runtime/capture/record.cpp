// The program writes into a staging folder, so that a failed run leaves an earlier capture as it was.
#include "runtime/capture/record.h"

#include "runtime/capture/injection.h"
#include "runtime/toolkit/gpu_turn.h"
#include "runtime/toolkit/libraries.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

#include <fstream>
#include <set>
#include <unistd.h>

namespace warpsmith::runtime {
namespace {

namespace fs = std::filesystem;

constexpr const char *stagingPrefix = ".warpsmith-staging-";

/// Inside the destination, so that its files can be renamed into place.
class Staging {
public:
  explicit Staging(const fs::path &destination)
      : path_(destination / concat(stagingPrefix, getpid())), madeDestination_(!fs::exists(destination)),
        undo_([this] { fs::create_directories(path_); }, [this] { remove(); }) {}
  ~Staging() { remove(); }
  Staging(const Staging &) = delete;
  Staging &operator=(const Staging &) = delete;

  const fs::path &path() const { return path_; }

private:
  void remove() const {
    std::error_code error;
    fs::remove_all(path_, error);
    if (madeDestination_) fs::remove(path_.parent_path(), error); // Only if it is still empty.
  }

  fs::path path_;
  bool madeDestination_;
  Undo undo_;
};

/// Of any version, and perhaps cut short. Other programs write files of that name too.
bool isManifest(const fs::path &file) {
  const std::string text = fs::is_regular_file(file) ? readFile(file) : "";
  return text.find("\"version\"") != std::string::npos && text.find("\"kernels\"") != std::string::npos;
}

void checkDestination(const fs::path &folder) {
  if (!fs::exists(folder) || isManifest(folder / manifestName)) return;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder))
    if (!entry.path().filename().string().starts_with(stagingPrefix))
      throw Error(concat("'", folder.string(), "' is neither empty nor an earlier capture"));
}

std::string quoteEnd(std::string output) {
  constexpr size_t most = 1500;
  output.erase(output.find_last_not_of(" \r\n") + 1);
  if (output.size() > most) output.replace(0, output.size() - most, "[...]");
  return output.empty() ? "" : "; its output ended:\n" + output;
}

void runInjected(const RecordOptions &options, const fs::path &staging) {
  const auto [outcome, waited, used] =
      runInTurns({options.command,
                  {{injection::launchesVariable, std::to_string(options.launchesPerKernel)},
                   {injection::bytesVariable, std::to_string(options.maxBytes)}},
                  options.timeout},
                 options.toolkit, staging);
  GpuTurn::noteWait(waited);
  const std::string program = concat("'", fs::path(options.command.front()).filename().string(), "'");
  if (outcome.timedOut)
    throw Error(concat(program, " did not finish in ", options.timeout.count(), " s", quoteEnd(outcome.output)));
  if (!outcome.succeeded()) throw Error(concat(program, " ", outcome.describe(), quoteEnd(outcome.output)));
  if (fs::exists(staging / injection::failureFile))
    throw Error(concat("cannot capture ", program, ": ", readFile(staging / injection::failureFile)));
  if (!fs::exists(staging / manifestName) || readCapture(staging).kernels.empty())
    throw Error(concat(program, " launched no kernel on a GPU", quoteEnd(outcome.output)));
}

std::set<std::string> filesOf(const Capture &capture) {
  std::set<std::string> names;
  for (const CapturedKernel &kernel : capture.kernels) {
    names.insert(kernel.cubin);
    for (const CapturedLaunch &launch : kernel.launches)
      for (const Allocation &allocation : launch.allocations) names.insert(allocation.contents);
  }
  names.erase("");
  return names;
}

bool isCaptureFile(const std::string &name) {
  return (name.starts_with(injection::memoryPrefix) && name.ends_with(injection::memorySuffix)) ||
         (name.starts_with(injection::modulePrefix) && name.ends_with(injection::moduleSuffix));
}

/// Files are named after their contents, so the earlier capture stays whole until its manifest is replaced.
void publish(const fs::path &staging, const fs::path &folder) {
  const std::set<std::string> files = filesOf(readCapture(staging));
  for (const std::string &name : files) fs::rename(staging / name, folder / name);
  fs::rename(staging / manifestName, folder / manifestName);
  for (const fs::directory_entry &entry : fs::directory_iterator(folder))
    if (const std::string name = entry.path().filename(); isCaptureFile(name) && !files.contains(name))
      fs::remove(entry.path());
}

} // namespace

RunInTurns runInTurns(Command command, const fs::path &toolkit, const fs::path &folder) {
  command.environment.insert({{"CUDA_INJECTION64_PATH", installedFile(injection::libraryName)},
                              {cuptiVariable, findCupti(toolkit)},
                              {injection::folderVariable, folder}});
  Outcome outcome = run(command);
  std::int64_t waited = 0, used = 0;
  std::ifstream(folder / injection::turnsFile) >> waited >> used;
  return {std::move(outcome), std::chrono::nanoseconds(waited), std::chrono::nanoseconds(used)};
}

Capture record(const RecordOptions &options) {
  try {
    const fs::path folder = fs::absolute(options.folder);
    checkDestination(folder);
    const Staging staging(folder);
    runInjected(options, staging.path());
    publish(staging.path(), folder);
    return readCapture(folder);
  } catch (const fs::filesystem_error &error) {
    throw Error(concat("cannot write a capture to '", options.folder.string(), "': ", error.code().message()));
  }
}

} // namespace warpsmith::runtime
