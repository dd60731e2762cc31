#include "support/file_lock.h"

#include <cerrno>
#include <fcntl.h>
#include <sys/file.h>
#include <thread>
#include <unistd.h>

namespace warpsmith {

FileLock::FileLock(const std::filesystem::path &path, std::chrono::milliseconds patience) {
  constexpr int flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  // In a sticky folder, O_CREAT is refused on another user's file even though it exists.
  file_ = open(path.c_str(), flags);
  if (file_ < 0) file_ = open(path.c_str(), flags | O_CREAT, 0444);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!(isExclusive_ = flock(file_, LOCK_EX | LOCK_NB) == 0) && errno == EWOULDBLOCK &&
         std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::microseconds(200));
}

FileLock::~FileLock() {
  // A child that is being started may still share the open file.
  if (isExclusive_) flock(file_, LOCK_UN);
  if (file_ >= 0) close(file_);
}

} // namespace warpsmith
