// Keeps warpsmith processes that share a GPU from timing each other's kernels.
#pragma once

#include "support/file_lock.h"
#include "support/text.h"

#include <cstdlib>

namespace warpsmith::runtime {

/// The lock is shared by all of a machine's users who see the same devices.
inline FileLock takeGpuTurn() {
  const char *visible = std::getenv("CUDA_VISIBLE_DEVICES");
  // Not in TMPDIR, which builds often set for themselves.
  return {concat("/tmp/warpsmith-gpu-", std::hex, std::hash<std::string>()(visible ? visible : "all"), ".lock"),
          std::chrono::minutes(3)};
}

} // namespace warpsmith::runtime
