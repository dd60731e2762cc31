#include "runtime/toolkit/gpu_turn.h"

#include "support/text.h"

#include <cerrno>
#include <cstdlib>
#include <fcntl.h>
#include <sys/file.h>
#include <thread>
#include <unistd.h>

namespace warpsmith::runtime {

GpuTurn::GpuTurn(const std::filesystem::path &lockFile, std::chrono::milliseconds patience) {
  constexpr int flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  // In a sticky folder, O_CREAT is refused on another user's file even though it exists.
  file_ = open(lockFile.c_str(), flags);
  if (file_ < 0) file_ = open(lockFile.c_str(), flags | O_CREAT, 0444);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!(isExclusive_ = flock(file_, LOCK_EX | LOCK_NB) == 0) && errno == EWOULDBLOCK &&
         std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::microseconds(200));
}

GpuTurn::~GpuTurn() {
  // A child that is being started may still share the open file.
  if (isExclusive_) flock(file_, LOCK_UN);
  if (file_ >= 0) close(file_);
}

std::filesystem::path GpuTurn::sharedLockFile() {
  const char *visible = std::getenv("CUDA_VISIBLE_DEVICES");
  // Not TMPDIR, which builds often set for themselves.
  return concat("/tmp/warpsmith-gpu-", std::hex, std::hash<std::string>()(visible ? visible : "all"), ".lock");
}

} // namespace warpsmith::runtime
