// Runs warpsmith's own commands where the GPUs are: on this machine, or as Slurm jobs.
#pragma once

#include "support/process.h"
#include "tool/project/part.h"

namespace warpsmith::tool {

/// Runs it with this process's standard error for all its output.
Outcome runAloud(const Command &command);

/// Takes the parts in order, one at a time on each visible GPU that is called `device`. If that is empty, none is
/// needed.
void runHere(const std::vector<Part> &parts, const std::string &device, Console &console);

class Slurm {
public:
  /// Scripts and logs go to `folder`, which the nodes have to see.
  Slurm(std::vector<std::string> options, std::filesystem::path folder, bool needsGpu, Console &console);

  /// Both wait for their jobs, and throw Error if Slurm does not take them. The first also does if its job fails.
  void run(const Command &command) const;
  void runArray(const std::vector<Part> &parts) const;

private:
  Outcome submit(const std::vector<std::string> &own, const std::string &script, const Command &command) const;

  std::vector<std::string> options_;
  std::filesystem::path folder_;
  Console &console_;
};

} // namespace warpsmith::tool
