// Turns the events of a running program into a capture folder. Thread-safe.
#pragma once

#include "runtime/capture/gaps.h"
#include "runtime/capture/ledger.h"
#include "runtime/capture/opening.h"
#include "runtime/inject/launch_call.h"
#include "runtime/inject/modules.h"
#include "runtime/inject/store.h"
#include "runtime/inject/textures.h"

namespace warpsmith::runtime {

class Recorder {
public:
  Recorder(const std::filesystem::path &folder, unsigned launchesPerKernel, std::uint64_t maxBytes)
      : store_(folder, maxBytes), capture_{folder}, ledger_(launchesPerKernel) {}

  void moduleLoaded(std::string_view image) { modules_.add(image); }
  void textureCreated(std::uint64_t handle, const CUDA_RESOURCE_DESC &resource, const CUDA_TEXTURE_DESC *sampling);
  void textureDestroyed(std::uint64_t handle);
  void graphRecordingBegins();
  void graphRecordingEnded();
  void graphInstantiated(CUgraphExec graph, std::vector<LaunchCall> calls);
  /// Nothing can run between a graph's nodes, so their launches get the memory as its first run leaves it.
  void graphLaunched(CUgraphExec graph);

  void beforeLaunch(CallId id, LaunchCall call);
  void launchRefused(CallId id);
  /// The times are on CUPTI's clock, and 0 if it could not take them.
  void kernelRan(const std::string &kernel, CallId id, std::uint64_t start, std::uint64_t end);

  /// For a copy between host and device. `start` is on CUPTI's clock.
  void copyRan(std::uint64_t start, double ms, bool isPageable);

  /// Writes the manifest as it stands.
  void save(bool isWhole = true);

private:
  /// Returns the name of the module's file, if it has one.
  std::string snapshot(LaunchCall &call);

  Modules modules_;

  /// Held across driver calls, so it keeps other threads from launching during a snapshot.
  std::mutex launchMutex_;
  Store store_;
  Textures textures_;
  /// The launches of those that have not run yet, and an id for the next that CUPTI will not reach.
  std::map<CUgraphExec, std::vector<LaunchCall>> graphs_;
  CallId nextInGraph_ = UINT32_MAX;
  unsigned graphsRecording_ = 0;
  /// For each kernel, what launchingLibrary() gave at its first launch.
  std::map<std::string, std::string> libraries_;

  /// Never held across a driver call, which may wait for CUPTI's thread to report runs.
  std::mutex ledgerMutex_;
  Capture capture_;
  Opening opening_;
  Gaps gaps_;
  Ledger ledger_;
  /// When each snapshot began and ended. The copies in between are not the program's.
  std::vector<std::array<std::uint64_t, 2>> snapshotTimes_;
};

} // namespace warpsmith::runtime
