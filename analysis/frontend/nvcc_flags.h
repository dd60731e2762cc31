// Sorts an nvcc command line by what each flag is for.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace warpsmith::frontend {

/// Flags that choose a phase or an output are in none of these.
struct SortedFlags {
  std::vector<std::string> compile;
  std::vector<std::string> architecture;
  std::vector<std::string> link;
};

/// Replaces each options file, which is named relative to `folder`, by the flags in it. Its path is added to `files`.
std::vector<std::string> expandOptionsFiles(const std::vector<std::string> &flags, const std::filesystem::path &folder,
                                            std::vector<std::filesystem::path> *files = nullptr);

/// All that nvcc would see: the same, between the flags that the environment adds.
std::vector<std::string> expandFlags(const std::vector<std::string> &flags,
                                     std::vector<std::filesystem::path> *files = nullptr);

/// The environment that keeps nvcc from adding those a second time.
std::map<std::string, std::string> withoutAmbientFlags();

/// Those of `flags` without which nvcc may have no host compiler to preprocess with.
std::vector<std::string> hostCompilerFlags(const std::vector<std::string> &flags);

/// Throws Error if a flag lacks its value. Flags that it does not know are for compiling, so nvcc gets to judge them.
SortedFlags sortFlags(const std::vector<std::string> &flags);

} // namespace warpsmith::frontend
