// Running other programs, always by argument list. No child outlives this process.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <sys/types.h>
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
  /// As in "exited with status 3" or "was killed by signal 11 (Segmentation fault)".
  std::string describe() const;
};

/// As exec takes them, with a null at the end.
std::vector<char *> pointersTo(std::vector<std::string> &strings);

struct Startup {
  /// The child's descriptors, with this process's that they copy. Input and output are otherwise /dev/null.
  std::map<int, int> files;
  /// If not, it has to notice by itself that this process is gone.
  bool endsWithThread = true;
};

/// Starts the command in a process group of its own, out of reach of Ctrl-C. Throws Error if it cannot.
pid_t start(const Command &command, const Startup &startup);
/// Waits for a child to end.
Outcome reap(pid_t child);

/// Once a stop is requested, the commands that this thread runs are killed as if their time had run out.
void stopCommandsOn(std::stop_token stop);

/// Runs the command to its end. Throws Error if it cannot be started. Thread-safe.
Outcome run(const Command &command);

} // namespace warpsmith
