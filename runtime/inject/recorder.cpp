#include "runtime/inject/recorder.h"

#include "runtime/driver/driver.h"
#include "runtime/inject/pointers.h"
#include "support/error.h"

#include "runtime/inject/caller.h"
#include <algorithm>
#include <utility>

namespace warpsmith::runtime {
namespace {

std::uint64_t now() {
  std::uint64_t time = 0;
  CUPTI(cuptiGetTimestamp)(&time);
  return time;
}

} // namespace

void Recorder::textureCreated(std::uint64_t handle, const CUDA_RESOURCE_DESC &resource,
                              const CUDA_TEXTURE_DESC *sampling) {
  const std::lock_guard lock(launchMutex_);
  textures_.created(handle, resource, sampling);
}

void Recorder::textureDestroyed(std::uint64_t handle) {
  const std::lock_guard lock(launchMutex_);
  textures_.destroyed(handle);
}

void Recorder::graphRecordingBegins() {
  const std::lock_guard lock(launchMutex_);
  ++graphsRecording_;
}

void Recorder::graphRecordingEnded() {
  const std::lock_guard lock(launchMutex_);
  if (graphsRecording_ > 0) --graphsRecording_;
}

void Recorder::graphInstantiated(CUgraphExec graph, std::vector<LaunchCall> calls) {
  const std::lock_guard lock(launchMutex_);
  graphs_[graph] = std::move(calls);
}

void Recorder::graphLaunched(CUgraphExec graph) {
  std::unique_lock lock(launchMutex_);
  if (graphsRecording_ > 0) return;
  std::vector<LaunchCall> calls = std::exchange(graphs_[graph], {});
  CallId id = nextInGraph_ -= calls.size();
  lock.unlock();
  for (LaunchCall &call : calls) beforeLaunch(++id, std::move(call));
}

std::string Recorder::snapshot(LaunchCall &call) {
  CapturedLaunch &launch = call.launch;
  const std::shared_ptr<const Module> module = modules_.defining(call.kernel);
  try {
    if (!module) throw Error("its module's code was not seen, so its variables are unknown");
    std::string cubin = module->image.empty() ? "" : store_.saveModule(module->image);
    if (!launch.unreplayable.empty()) return cubin;
    check(cuCtxSynchronize(), "finish the work before it");
    std::vector<Allocation> variables = module->locateVariables(call.function);
    const Textures::Copies copies = textures_.addUsed(launch, variables);
    addReachable(launch, std::move(variables));
    for (Allocation &allocation : launch.allocations) allocation.contents = store_.saveMemory(allocation);
    return cubin;
  } catch (const Error &error) {
    launch.unreplayable = error.what();
    for (Allocation &allocation : launch.allocations) allocation.contents.clear();
    launch.textures.clear();
    return "";
  }
}

void Recorder::beforeLaunch(CallId id, LaunchCall call) {
  const std::lock_guard lock(launchMutex_);
  findArgumentPointers(call.launch);
  // Waiting for the GPU would invalidate any graph that is being recorded, on any stream.
  const bool provisional = graphsRecording_ > 0;
  if (provisional) call.launch.unreplayable = "it is launched while a graph is being recorded";
  {
    const std::lock_guard ledgerLock(ledgerMutex_);
    opening_.note(call.kernel, call.launch);
    if (!ledger_.admit(call.kernel, id, call.launch, provisional)) return;
  }

  // Nobody has the source of those, and their memory would crowd out the program's own.
  const std::string library = libraries_.try_emplace(call.kernel, launchingLibrary()).first->second;
  if (!library.empty()) call.launch.unreplayable = "it belongs to " + library;
  CUdevice device = 0;
  check(cuCtxGetDevice(&device), "query the GPU");
  const std::string name = deviceName(device);
  const std::string arch = deviceArch(device);
  const std::uint64_t start = now();
  {
    const std::lock_guard ledgerLock(ledgerMutex_);
    snapshotTimes_.push_back({start, UINT64_MAX});
  }
  const std::string cubin = provisional || !library.empty() ? "" : snapshot(call);
  const std::uint64_t end = now();
  {
    const std::lock_guard ledgerLock(ledgerMutex_);
    snapshotTimes_.back()[1] = end;
    capture_.device = name;
    capture_.arch = arch;
    if (!provisional) ledger_.complete(id, std::move(call.launch), cubin);
  }
  save(false); // The program may end without running its exit handlers.
}

void Recorder::launchRefused(CallId id) {
  const std::lock_guard lock(ledgerMutex_);
  ledger_.retract(id);
}

void Recorder::kernelRan(const std::string &kernel, CallId id, std::uint64_t start, std::uint64_t end) {
  const std::lock_guard lock(ledgerMutex_);
  const bool isTimed = start != 0 && end > start;
  ledger_.addRun(kernel, id, isTimed ? static_cast<double>(end - start) / 1e6 : 0);
  if (isTimed) gaps_.note(kernel, start, end);
}

void Recorder::copyRan(std::uint64_t start, double ms, bool isPageable) {
  const std::lock_guard lock(ledgerMutex_);
  if (std::ranges::any_of(snapshotTimes_, [&](const auto &span) { return span[0] <= start && start <= span[1]; }))
    return;
  capture_.transferMs += ms;
  if (isPageable) capture_.pageableMs += ms;
}

void Recorder::save(bool isWhole) {
  const std::lock_guard lock(ledgerMutex_);
  capture_.kernels = ledger_.kernels();
  for (CapturedKernel &kernel : capture_.kernels) kernel.gapMs = gaps_.msBefore(kernel.name);
  if (isWhole) capture_.opening = opening_.launches;
  writeCapture(capture_);
}

} // namespace warpsmith::runtime
