#include "tool/project/runners.h"

#include "support/text.h"
#include "tool/report/numbers.h"

#include <atomic>
#include <csignal>
#include <future>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Program.h>
#include <unistd.h>

namespace warpsmith::tool {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// Values for CUDA_VISIBLE_DEVICES. There are none if there is no choice to make.
Words gpusCalled(const std::string &device) {
  if (device.empty() || !llvm::sys::findProgramByName("nvidia-smi")) return {};
  const char *visible = std::getenv("CUDA_VISIBLE_DEVICES");
  const Outcome listing = run({{"nvidia-smi", "--query-gpu=index,uuid,name", "--format=csv,noheader"}});
  Words alike;
  for (const llvm::StringRef line : llvm::split(listing.output, '\n')) {
    const auto [index, rest] = line.split(", ");
    const auto [uuid, name] = rest.split(", ");
    if (name != device) continue;
    if (!visible) alike.push_back(uuid.str());
    for (const llvm::StringRef item : llvm::split(visible ? visible : "", ','))
      if (!item.empty() && (item == index || (item.starts_with("GPU-") && uuid.starts_with(item))))
        alike.push_back(item.str());
  }
  return alike.size() > 1 ? alike : Words();
}

std::string ownPath() { return installRoot() / "bin/warpsmith"; }

} // namespace

Outcome runAloud(const Command &command) {
  pid_t child = 0;
  const Undo undo([&] { child = start(command, {{{STDOUT_FILENO, STDERR_FILENO}, {STDERR_FILENO, STDERR_FILENO}}}); },
                  [&] { kill(-child, SIGKILL); });
  return reap(child);
}

void runHere(const std::vector<Part> &parts, const std::string &device, Console &console) {
  std::vector<std::map<std::string, std::string>> lanes;
  for (const std::string &gpu : gpusCalled(device)) lanes.push_back({{"CUDA_VISIBLE_DEVICES", gpu}, {"TERM", "dumb"}});
  if (lanes.empty()) lanes.emplace_back();
  console.progress(concat("tuning ", counted(parts.size(), "source"),
                          lanes.size() > 1 ? concat(" on ", lanes.size(), " GPUs") : ""));
  console.clearProgress();
  std::atomic<size_t> next = 0;
  std::vector<std::future<void>> running;
  running.reserve(lanes.size());
  for (const auto &environment : lanes)
    running.push_back(std::async(std::launch::async, [&] {
      for (size_t index = next++; index < parts.size(); index = next++)
        runAloud({{ownPath(), "part", parts[index].folder()}, environment});
    }));
  for (std::future<void> &lane : running) lane.get();
}

Slurm::Slurm(Words options, fs::path folder, bool needsGpu, Console &console)
    : options_(std::move(options)), folder_(std::move(folder)), console_(console) {
  const auto asksForGpu = [](const std::string &option) {
    return option.starts_with("--gres") || option.starts_with("--gpus") || option.starts_with("-G");
  };
  if (needsGpu && std::ranges::none_of(options_, asksForGpu)) options_.insert(options_.begin(), "--gres=gpu:1");
}

/// The scripts are fixed text. All that varies reaches them as arguments.
Outcome Slurm::submit(const Words &own, const std::string &script, const Command &command) const {
  writeFileAtomically(folder_ / "job.sh", "#!/bin/sh\n" + script);
  Command sbatch{
      {"sbatch", "--wait", "--job-name=warpsmith", "--cpus-per-task=8", "--export=ALL", "--chdir=" + folder_.string()},
      command.environment};
  for (const Words &words : {own, options_, Words{folder_ / "job.sh"}, command.arguments})
    sbatch.arguments.insert(sbatch.arguments.end(), words.begin(), words.end());
  Outcome outcome = warpsmith::run(sbatch);
  if (outcome.output.find("Submitted batch job") == std::string::npos)
    throw Error("Slurm did not take the job: " + llvm::StringRef(outcome.output).trim().str());
  return outcome;
}

void Slurm::run(const Command &command) const {
  console_.progress("waiting for Slurm to run the program");
  Command inFolder = command;
  inFolder.arguments.insert(inFolder.arguments.begin(), fs::current_path());
  if (!submit({"--output=capture.log"}, "cd \"$1\" && shift && exec \"$@\"\n", inFolder).succeeded())
    throw Error(concat("the job that captures the program failed or was cancelled; see '",
                       (folder_ / "capture.log").string(), "'"));
}

void Slurm::runArray(const std::vector<Part> &parts) const {
  console_.progress(concat("waiting for Slurm to tune ", counted(parts.size(), "source")));
  Command command{{ownPath()}};
  for (const Part &part : parts) command.arguments.push_back(part.folder());
  submit({"--output=/dev/null", concat("--array=1-", parts.size())},
         "tool=$1\nshift \"$SLURM_ARRAY_TASK_ID\"\nexec \"$tool\" part \"$1\" >\"$1/log.txt\" 2>&1\n", command);
}

} // namespace warpsmith::tool
