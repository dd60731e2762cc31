// Running other programs, always by argument list. No child outlives this process.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace warpsmith {

struct Command {
  std::vector<std::string> arguments;
  /// Added to this process's environment.
  std::map<std::string, std::string> environment;
  std::optional<std::chrono::milliseconds> timeout;
};

struct Outcome {
  int exitCode = 0;
  /// The signal that ended it, or 0.
  int signal = 0;
  bool timedOut = false;
  /// Standard output and standard error, interleaved.
  std::string output;

  bool succeeded() const { return exitCode == 0 && signal == 0 && !timedOut; }
  /// As in "exited with status 3" or "was killed by SIGSEGV".
  std::string describe() const;
};

/// As exec takes them, with a null at the end.
std::vector<char *> pointersTo(std::vector<std::string> &strings);

/// Runs the command to its end. Throws Error if it cannot be started. Thread-safe.
Outcome run(const Command &command);

} // namespace warpsmith
