// Takes turns on the GPU on behalf of a program, so that its work on the host keeps nobody waiting.
#pragma once

#include "runtime/toolkit/gpu_turn.h"

#include <fstream>
#include <mutex>
#include <optional>
#include <thread>

namespace warpsmith::runtime {

/// A turn lasts from a call that uses the GPU until all work has been waited for and no call has followed for a while.
class ProgramTurns {
public:
  /// The file is kept up to date with the nanoseconds that the program has waited, and those from the first call of
  /// each turn to its last.
  explicit ProgramTurns(const std::filesystem::path &file);

  /// Returns once the program has its turn.
  void callBegins();
  void callEnds(bool leavesWorkQueued);

private:
  void yieldWhenIdle(const std::stop_token &stop);
  void save();

  std::ofstream file_;
  std::mutex mutex_;
  std::optional<GpuTurn> turn_;
  int callsUnderWay_ = 0;
  bool hasWorkQueued_ = false;
  std::chrono::steady_clock::time_point lastCall_;
  std::chrono::nanoseconds used_{};
  std::jthread watcher_;
};

} // namespace warpsmith::runtime
