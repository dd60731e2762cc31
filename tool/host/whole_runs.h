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

  /// Returns the milliseconds that it took, less its waits for the GPU. Throws Error if it fails.
  double run(const std::filesystem::path &program, Environment environment = {}) const;
  struct Audited {
    /// What it writes about its run, and how long it would have taken without that.
    std::string record;
    double ms = 0;
  };
  /// For a program with the code of audit.h.
  Audited audit(const std::filesystem::path &program, Environment environment = {}) const;

private:
  const Session &session_;
  Turn turn_;
};

} // namespace warpsmith::tool
