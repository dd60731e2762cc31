// Runs an unmodified CUDA program once and records its launches.
#pragma once

#include "runtime/capture/manifest.h"
#include "support/process.h"

#include <chrono>

namespace warpsmith::runtime {

struct RecordOptions {
  /// The program and its arguments.
  std::vector<std::string> command;
  /// Made if missing. It must be empty or hold an earlier capture, which is replaced only on success.
  std::filesystem::path folder;
  /// The CUDA Toolkit's root: the folder that holds bin/nvcc.
  std::filesystem::path toolkit;
  std::chrono::seconds timeout{300};
  /// The most distinct launches kept for one kernel; those with the most threads stay.
  unsigned launchesPerKernel = 4;
  /// The most bytes of device memory kept in all. Launches beyond it keep their arguments only.
  std::uint64_t maxBytes = std::uint64_t{8} << 30;
};

/// Throws Error, quoting the end of the program's output, if it crashes, hangs, fails or launches no kernel.
Capture record(const RecordOptions &options);

struct RunInTurns {
  Outcome outcome;
  /// For its turns, and with them. It has used none if it never waited for a kernel.
  std::chrono::nanoseconds waited{}, used{};
};

/// Runs a program that has its turn on the GPU only while it uses it. The library writes its notes into `folder`.
RunInTurns runInTurns(Command command, const std::filesystem::path &toolkit, const std::filesystem::path &folder);

} // namespace warpsmith::runtime
