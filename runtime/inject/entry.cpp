// The library that the driver loads into the user's program: takes its turns on the GPU, and feeds a Recorder.
#include "runtime/capture/injection.h"
#include "runtime/capture/program_turns.h"
#include "runtime/driver/driver.h"
#include "runtime/inject/recorder.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fcntl.h>
#include <fstream>
#include <ranges>
#include <unistd.h>

namespace warpsmith::runtime {
namespace {

constexpr std::array beginRecordingCallbacks = {
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture,        CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2,     CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph, CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCaptureToGraph_ptsz};
constexpr std::array endRecordingCallbacks = {CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture,
                                              CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture_ptsz};
constexpr std::array graphCallbacks = {CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch,
                                       CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz};
constexpr std::array instantiateCallbacks = {
    CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiate_v2, CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags,
    CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams, CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams_ptsz};
constexpr std::array textureCallbacks = {CUPTI_DRIVER_TRACE_CBID_cuTexObjectCreate,
                                         CUPTI_DRIVER_TRACE_CBID_cuTexObjectDestroy,
                                         CUPTI_DRIVER_TRACE_CBID_cuSurfObjectCreate};

struct Injection {
  std::filesystem::path folder;
  std::optional<Recorder> recorder;
  std::optional<ProgramTurns> turns;
  /// The calls that use the GPU, with whether they return before it has finished.
  std::map<CUpti_CallbackId, bool> gpuCalls;
  std::once_flag claimOnce;
  /// This process's id once it has claimed the folder. A forked child inherits it, and so can tell.
  std::atomic<pid_t> owner = 0;
};

/// Never destroyed, since callbacks go on arriving while the program exits.
Injection &state() {
  static auto *const instance = new Injection;
  return *instance;
}

/// No exception may reach the driver, and the program runs on whatever happens here.
template <typename Action>
void guarded(Action action) {
  try {
    action();
  } catch (const std::exception &error) {
    if (const std::filesystem::path file = state().folder / injection::failureFile; access(file.c_str(), F_OK) != 0)
      std::ofstream(file) << error.what();
  }
}

void finish() {
  if (state().owner != getpid()) return;
  cuCtxSynchronize(); // Fails, harmlessly, if the program has reset the device.
  CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  guarded([] { state().recorder->save(); });
}

bool ownsFolder() {
  std::call_once(state().claimOnce, [] {
    const int file = open((state().folder / injection::claimFile).c_str(), O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0) return;
    close(file);
    state().turns.emplace(state().folder / injection::turnsFile);
    state().owner = getpid();
    if (!state().recorder) return;
    // Exit handlers run in reverse, so whatever saving needs has to exist before this one is registered.
    state().recorder->save();
    std::atexit(finish);
  });
  return state().owner == getpid();
}

void onTextureCall(CUpti_CallbackId id, const void *parameters) {
  Recorder &recorder = *state().recorder;
  if (id == CUPTI_DRIVER_TRACE_CBID_cuTexObjectDestroy)
    return recorder.textureDestroyed(static_cast<const cuTexObjectDestroy_params *>(parameters)->texObject);
  if (id == CUPTI_DRIVER_TRACE_CBID_cuSurfObjectCreate) {
    const auto &call = *static_cast<const cuSurfObjectCreate_params *>(parameters);
    return recorder.textureCreated(*call.pSurfObject, *call.pResDesc, nullptr);
  }
  const auto &call = *static_cast<const cuTexObjectCreate_params *>(parameters);
  recorder.textureCreated(*call.pTexObject, *call.pResDesc, call.pResViewDesc == nullptr ? call.pTexDesc : nullptr);
}

void onDriverCall(CUpti_CallbackId id, const CUpti_CallbackData &data) {
  Recorder &recorder = *state().recorder;
  const auto isIn = [id](const auto &callbacks) { return std::ranges::count(callbacks, id) != 0; };
  const bool entering = data.callbackSite == CUPTI_API_ENTER;
  const bool failed = !entering && *static_cast<const CUresult *>(data.functionReturnValue) != CUDA_SUCCESS;
  if (isIn(launchCallbacks) && ownsFolder()) {
    if (failed) recorder.launchRefused(data.correlationId);
    if (std::optional<LaunchCall> call = entering ? readLaunchCall(id, data.functionParams) : std::nullopt)
      recorder.beforeLaunch(data.correlationId, std::move(*call));
  } else if (isIn(graphCallbacks)) {
    if (ownsFolder() && !entering && !failed)
      recorder.graphLaunched(static_cast<const cuGraphLaunch_params *>(data.functionParams)->hGraph);
  } else if (isIn(instantiateCallbacks) && !entering && !failed) {
    // All of them start with these two parameters.
    const auto &call = *static_cast<const cuGraphInstantiateWithFlags_params *>(data.functionParams);
    recorder.graphInstantiated(*call.phGraphExec, launchCallsIn(call.hGraph));
  } else if (isIn(beginRecordingCallbacks)) {
    if (entering) recorder.graphRecordingBegins();
    if (failed) recorder.graphRecordingEnded();
  } else if (isIn(endRecordingCallbacks) && !entering) {
    recorder.graphRecordingEnded();
  } else if (isIn(textureCallbacks) && !entering && !failed) {
    onTextureCall(id, data.functionParams);
  }
}

/// Only the first process to launch takes turns: two that wait for each other's kernels would never get on.
void takeTurn(CUpti_CallbackId id, const CUpti_CallbackData &data) {
  const auto call = state().gpuCalls.find(id);
  if (call == state().gpuCalls.end()) return;
  const bool launches = std::ranges::count(launchCallbacks, id) + std::ranges::count(graphCallbacks, id) > 0;
  if (launches ? !ownsFolder() : state().owner != getpid()) return;
  if (data.callbackSite == CUPTI_API_ENTER)
    state().turns->callBegins();
  else
    state().turns->callEnds(call->second);
}

std::map<CUpti_CallbackId, bool> findGpuCalls() {
  std::map<CUpti_CallbackId, bool> calls;
  // The CUPTI that is loaded may be newer than these headers: CUDA 13 waits by a call that those of 12 lack.
  constexpr CUpti_CallbackId kBeyondAll = 4096;
  for (CUpti_CallbackId id = 1; id < kBeyondAll; ++id) {
    const char *text = nullptr;
    if (CUPTI(cuptiGetCallbackName)(CUPTI_CB_DOMAIN_DRIVER_API, id, &text) != CUPTI_SUCCESS || text == nullptr)
      continue;
    const std::string_view name = text;
    if (name.starts_with("cuMemcpy") || name.find("Synchronize") != name.npos)
      calls[id] = name.find("Async") != name.npos;
  }
  for (const CUpti_CallbackId id : launchCallbacks) calls[id] = true;
  for (const CUpti_CallbackId id : graphCallbacks) calls[id] = true;
  return calls;
}

/// The recorder calls none of the functions that it watches, so only module loads can re-enter it.
void CUPTIAPI onCallback(void * /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
  guarded([&] {
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
      const auto &call = *static_cast<const CUpti_CallbackData *>(data);
      if (state().recorder) onDriverCall(id, call);
      takeTurn(id, call);
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
      const void *resource = static_cast<const CUpti_ResourceData *>(data)->resourceDescriptor;
      const auto &module = *static_cast<const CUpti_ModuleResourceData *>(resource);
      state().recorder->moduleLoaded({module.pCubin, module.cubinSize});
    }
  });
}

void CUPTIAPI onBufferRequested(std::uint8_t **buffer, size_t *size, size_t *mostRecords) {
  *size = size_t{1} << 20;
  *buffer = static_cast<std::uint8_t *>(std::calloc(*size, 1));
  *mostRecords = 0;
}

// Later releases only add to the ends of these records.
void onCopy(const CUpti_ActivityMemcpy5 &copy) {
  const bool crossesBus =
      copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD || copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
  if (!crossesBus || copy.start == 0 || copy.end <= copy.start) return;
  const bool isPageable =
      copy.srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE || copy.dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
  state().recorder->copyRan(copy.start, static_cast<double>(copy.end - copy.start) / 1e6, isPageable);
}

void CUPTIAPI onBufferCompleted(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t *buffer, size_t /*size*/,
                                size_t used) {
  guarded([&] {
    for (CUpti_Activity *record = nullptr; CUPTI(cuptiActivityGetNextRecord)(buffer, used, &record) == CUPTI_SUCCESS;) {
      if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) onCopy(*reinterpret_cast<const CUpti_ActivityMemcpy5 *>(record));
      if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
      const auto &run = *reinterpret_cast<const CUpti_ActivityKernel9 *>(record);
      if (run.name != nullptr) state().recorder->kernelRan(run.name, run.correlationId, run.start, run.end);
    }
  });
  std::free(buffer);
}

void subscribe() {
  CUpti_SubscriberHandle subscriber = nullptr;
  check(CUPTI(cuptiSubscribe)(&subscriber, onCallback, nullptr), "attach CUPTI (is another profiler attached?)");
  const auto enable = [&](const auto &callbacks) {
    for (const CUpti_CallbackId id : callbacks)
      check(CUPTI(cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id), "watch the driver's calls");
  };
  state().gpuCalls = findGpuCalls();
  enable(std::views::keys(state().gpuCalls));
  if (!state().recorder) return;
  enable(instantiateCallbacks);
  enable(beginRecordingCallbacks);
  enable(endRecordingCallbacks);
  enable(textureCallbacks);
  check(CUPTI(cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED),
        "watch modules");
  // Where the driver allows no tracing, a capture without times is still of use.
  if (CUPTI(cuptiActivityRegisterCallbacks)(onBufferRequested, onBufferCompleted) != CUPTI_SUCCESS) return;
  CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_MEMCPY);
}

void initialize() {
  const char *folder = std::getenv(injection::folderVariable);
  const char *launches = std::getenv(injection::launchesVariable);
  const char *bytes = std::getenv(injection::bytesVariable);
  if (folder == nullptr || !state().folder.empty()) return;
  state().folder = folder;
  guarded([&] {
    if (launches != nullptr && bytes != nullptr)
      state().recorder.emplace(folder, std::stoul(launches), std::stoull(bytes));
    subscribe();
  });
}

} // namespace
} // namespace warpsmith::runtime

/// The driver calls this from cuInit, in the library that CUDA_INJECTION64_PATH names.
extern "C" int InitializeInjection() { // NOLINT(readability-identifier-naming)
  warpsmith::runtime::initialize();
  return 1;
}
