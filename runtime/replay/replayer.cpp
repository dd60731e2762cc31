#include "runtime/replay/replayer.h"

#include "runtime/replay/protocol.h"
#include "runtime/replay/worker_process.h"
#include "runtime/toolkit/gpu_turn.h"
#include "runtime/toolkit/libraries.h"
#include "support/error.h"
#include "support/text.h"
#include <cstdlib>

namespace warpsmith::runtime {
namespace {

/// The worker times its own kernels out; this is for hangs on the host.
constexpr std::chrono::minutes patience{5};

Command workerCommand(const std::filesystem::path &toolkit) {
  const std::filesystem::path cupti = findCupti(toolkit);
  // CUPTI opens its neighbours by name.
  std::string libraries = cupti.parent_path();
  if (const char *inherited = std::getenv("LD_LIBRARY_PATH"); inherited != nullptr && *inherited != 0)
    libraries = concat(inherited, libraries.empty() ? "" : ":", libraries);
  // A launch that blocked would never let the timer's gate open.
  return {{installedFile(workerName)},
          {{cuptiVariable, cupti},
           {"LD_LIBRARY_PATH", libraries},
           {"CUDA_LAUNCH_BLOCKING", "0"},
           {"WARPSMITH_ORIGINAL", "0"}},
          patience};
}

template <typename Result>
Result resultOf(Reply reply) {
  return reply.failure.empty() ? std::get<Result>(std::move(reply.value)) : Result{.failure = reply.failure};
}

} // namespace

struct Replayer::State {
  Command command;
  std::optional<WorkerProcess> worker;
  DeviceInfo device;
  std::optional<LoadRequest> loaded;
  std::vector<Case> cases;

  Reply exchange(const Request &request) {
    worker->send(encode(request));
    return decodeReply(worker->receive());
  }

  void start() {
    worker.emplace(command);
    const Reply greeting = decodeReply(worker->receive());
    if (!greeting.failure.empty()) throw Error(greeting.failure);
    device = std::get<DeviceInfo>(greeting.value);
    if (!loaded) return;
    if (const Reply reply = exchange(*loaded); !reply.failure.empty()) throw Error(reply.failure);
  }

  Reply ask(const Request &request) {
    const GpuTurn turn;
    Reply reply;
    try {
      if (!worker) start();
      reply = exchange(request);
    } catch (const Error &error) {
      reply = {error.what(), true};
    }
    if (reply.fatal) worker.reset();
    return reply;
  }
};

Replayer::Replayer(const std::filesystem::path &toolkit) : state_(new State{workerCommand(toolkit)}) {
  try {
    state_->start();
  } catch (const Error &error) {
    const std::string cause = error.what();
    const bool noDriver = cause.find("libcuda.so") != std::string::npos;
    throw Error("no usable GPU: " + (noDriver ? "the NVIDIA driver (libcuda.so.1) is not installed" : cause));
  }
}

Replayer::~Replayer() = default;

const DeviceInfo &Replayer::device() const { return state_->device; }

std::string Replayer::countersObstacle() { return resultOf<Counters>(state_->ask(CountersRequest{})).failure; }

std::string Replayer::load(const Capture &capture, const CapturedLaunch &launch) {
  if (std::string obstacle = launch.replayObstacle(); !obstacle.empty()) return obstacle;
  state_->loaded.reset();
  state_->cases.clear();
  LoadRequest request{capture.folder, launch.allocations, launch.meanMs(), launch.textures};
  const Reply reply = state_->ask(request);
  if (reply.failure.empty()) state_->loaded = std::move(request);
  return reply.failure;
}

CaseResult Replayer::defineCase(const Case &definition) {
  const auto id = static_cast<unsigned>(state_->cases.size());
  state_->cases.push_back(definition);
  auto result = resultOf<CaseResult>(state_->ask(CaseRequest{id, definition}));
  result.id = id;
  return result;
}

Verdict Replayer::verify(unsigned caseId, const Launch &candidate, const Tolerance &tolerance) {
  if (caseId >= state_->cases.size()) return {.failure = "there is no such case"};
  return resultOf<Verdict>(state_->ask(VerifyRequest{{caseId, state_->cases[caseId]}, candidate, tolerance}));
}

Timing Replayer::time(const Launch &launch, const Repeats &repeats) {
  return timeInterleaved({launch}, repeats).front();
}

std::vector<Timing> Replayer::timeEach(const std::vector<Launch> &launches, const Repeats &repeats) {
  std::vector<Timing> timings;
  for (const Launch &launch : launches) timings.push_back(time(launch, repeats));
  return timings;
}

std::vector<Timing> Replayer::timeInterleaved(const std::vector<Launch> &launches, const Repeats &repeats) {
  Reply reply = state_->ask(TimeRequest{launches, repeats});
  if (!reply.failure.empty()) return {launches.size(), Timing{.failure = reply.failure}};
  return std::get<std::vector<Timing>>(std::move(reply.value));
}

Counters Replayer::counters(const Launch &launch) { return resultOf<Counters>(state_->ask(CountersRequest{launch})); }

LaunchedKernels Replayer::launchedKernels(const Launch &launch) {
  return resultOf<LaunchedKernels>(state_->ask(KernelsRequest{launch}));
}

} // namespace warpsmith::runtime
