// What `warpsmith tune` is asked for.
#pragma once

#include "tool/session/options.h"

namespace warpsmith::tool {

struct Project {
  /// The program to capture, and the command that builds it. Either may be empty.
  std::vector<std::string> program, build;
  /// A compilation database or a build folder, in place of looking for them.
  std::filesystem::path records;
  /// Set if the GPU's work goes to Slurm, with these options for sbatch.
  std::optional<std::vector<std::string>> slurm;
  /// The options that each source's `optimize` gets, as they were typed.
  std::vector<std::string> passedOn;
};

} // namespace warpsmith::tool
