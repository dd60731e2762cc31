// Keeps warpsmith processes that share a GPU from timing each other's kernels.
#pragma once

#include <chrono>
#include <filesystem>

namespace warpsmith::runtime {

/// While it lives, no other GpuTurn on the same lock file does. If the file cannot be opened, or its holder outlasts
/// `patience`, it goes on without the lock, since that only costs precision.
class GpuTurn {
public:
  explicit GpuTurn(const std::filesystem::path &lockFile = sharedLockFile(),
                   std::chrono::milliseconds patience = std::chrono::minutes(3));
  ~GpuTurn();
  GpuTurn(const GpuTurn &) = delete;
  GpuTurn &operator=(const GpuTurn &) = delete;

  bool isExclusive() const { return isExclusive_; }

  /// One for all of a machine's users who see the same devices.
  static std::filesystem::path sharedLockFile();

private:
  int file_;
  bool isExclusive_ = false;
};

} // namespace warpsmith::runtime
