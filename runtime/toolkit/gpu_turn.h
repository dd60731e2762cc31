// Keeps warpsmith processes that share a GPU from timing each other's kernels.
#pragma once

#include "support/file_lock.h"
#include "support/text.h"

#include <atomic>
#include <cstdlib>

namespace warpsmith::runtime {

/// The lock is shared by all of a machine's users who see the same devices.
class GpuTurn {
public:
  GpuTurn() { noteWait(std::chrono::steady_clock::now() - asked_); }

  static void noteWait(std::chrono::steady_clock::duration wait) { waited_ += wait.count(); }

  /// How long this process has waited for all its turns.
  static std::chrono::steady_clock::duration timeWaited() { return std::chrono::steady_clock::duration(waited_); }

private:
  static std::string lockPath() {
    const char *visible = std::getenv("CUDA_VISIBLE_DEVICES");
    // Not in TMPDIR, which builds often set for themselves.
    return concat("/tmp/warpsmith-gpu-", std::hex, std::hash<std::string>()(visible ? visible : "all"), ".lock");
  }

  static inline std::atomic<std::chrono::steady_clock::rep> waited_ = 0;
  std::chrono::steady_clock::time_point asked_ = std::chrono::steady_clock::now();
  FileLock lock_{lockPath(), std::chrono::minutes(3)};
};

/// Stands still while the process waits for the GPU, so that a budget buys the same search on a busy machine.
struct BudgetClock {
  using duration = std::chrono::steady_clock::duration;
  using time_point = std::chrono::time_point<BudgetClock, duration>;

  static time_point now() {
    return time_point(std::chrono::steady_clock::now().time_since_epoch() - GpuTurn::timeWaited());
  }
};

} // namespace warpsmith::runtime
