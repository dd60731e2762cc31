// An advisory lock between processes.
#pragma once

#include <chrono>
#include <filesystem>

namespace warpsmith {

/// While it lives, no other FileLock on the same file or folder does. A missing file is made. If it cannot be opened,
/// or its holder outlasts `patience`, this one goes on without it.
class FileLock {
public:
  FileLock(const std::filesystem::path &path, std::chrono::milliseconds patience);
  ~FileLock();
  FileLock(const FileLock &) = delete;
  FileLock &operator=(const FileLock &) = delete;

  bool isExclusive() const { return isExclusive_; }

private:
  int file_;
  bool isExclusive_ = false;
};

} // namespace warpsmith
