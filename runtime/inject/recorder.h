// Turns the events of a running program into a capture folder. Thread-safe.
#pragma once

#include "runtime/capture/ledger.h"
#include "runtime/inject/launch_call.h"
#include "runtime/inject/modules.h"
#include "runtime/inject/store.h"

#include <set>

namespace warpsmith::runtime {

class Recorder {
public:
  Recorder(const std::filesystem::path &folder, unsigned launchesPerKernel, std::uint64_t maxBytes)
      : store_(folder, maxBytes), capture_{folder}, ledger_(launchesPerKernel) {}

  void moduleLoaded(std::string_view image) { modules_.add(image); }
  void textureCreated(std::uint64_t handle);
  void graphRecordingBegins();
  void graphRecordingEnded();

  void beforeLaunch(CallId id, LaunchCall call);
  void launchRefused(CallId id);
  void kernelRan(const std::string &kernel, CallId id, double ms);

  /// For a copy between host and device. `start` is on CUPTI's clock.
  void copyRan(std::uint64_t start, double ms, bool isPageable);

  /// Writes the manifest as it stands.
  void save();

private:
  bool isPassedTexture(const CapturedLaunch &launch) const;
  /// Returns the name of the module's file, if it has one.
  std::string snapshot(LaunchCall &call);

  Modules modules_;

  /// Held across driver calls, so it keeps other threads from launching during a snapshot.
  std::mutex launchMutex_;
  Store store_;
  std::set<std::uint64_t> textures_;
  unsigned graphsRecording_ = 0;

  /// Never held across a driver call, which may wait for CUPTI's thread to report runs.
  std::mutex ledgerMutex_;
  Capture capture_;
  Ledger ledger_;
  /// When each snapshot began and ended. The copies in between are not the program's.
  std::vector<std::array<std::uint64_t, 2>> snapshotTimes_;
};

} // namespace warpsmith::runtime
