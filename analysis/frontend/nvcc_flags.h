// Sorts an nvcc command line by what each flag is for.
#pragma once

#include <string>
#include <vector>

namespace warpsmith::frontend {

/// Flags that choose a phase or an output are in none of these.
struct SortedFlags {
  std::vector<std::string> compile;
  std::vector<std::string> architecture;
  std::vector<std::string> link;
};

/// Throws Error if a flag lacks its value. Flags that it does not know are for compiling, so nvcc gets to judge them.
SortedFlags sortFlags(const std::vector<std::string> &flags);

} // namespace warpsmith::frontend
