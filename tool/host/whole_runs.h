// Runs builds of the user's whole program with the arguments of --run.
#pragma once

#include "tool/session/session.h"

namespace warpsmith::tool {

/// Builds a program from the text, and returns its path. Throws Error.
using ProgramBuilder = std::function<std::filesystem::path(const std::string &text, const std::string &name)>;

class ProgramRunner {
public:
  using Environment = std::map<std::string, std::string>;

  /// How long a run keeps other warpsmith processes off the GPU. To watch for its use of the GPU adds to each launch.
  enum class Turn : std::uint8_t { WholeRun, WhileUsed };

  explicit ProgramRunner(const Session &session, Turn turn = Turn::WholeRun) : session_(session), turn_(turn) {}

  struct Timed {
    /// Of the process, less its waits for the GPU.
    double ms = 0;
    /// Under WhileUsed, the part from its launches to their results. It leaves out what no rewrite changes and what
    /// varies most: CUDA's start and end, and long work on the host.
    std::optional<double> gpuMs;
  };
  /// Throws Error if it fails.
  Timed run(const std::filesystem::path &program, Environment environment = {}) const;
  struct Audited : Timed {
    /// What it writes about its run, which `ms` leaves out.
    std::string record;
  };
  /// For a program with the code of audit.h.
  Audited audit(const std::filesystem::path &program, Environment environment = {}) const;

private:
  const Session &session_;
  Turn turn_;
};

} // namespace warpsmith::tool
