// How a project's CUDA sources are compiled, by what its builds have written down or were seen to do.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace warpsmith::tool {

struct BuildRecord {
  /// All absolute. The output may be gone, or not be known.
  std::filesystem::path source, folder, output;
  std::vector<std::string> command;
};

/// What makes the programs of a command report their runs of nvcc to `folder`.
std::map<std::string, std::string> watchingEnvironment(const std::filesystem::path &folder);

/// One for each source: the one with the newest output. They come from the runs reported to `watched`, and from each
/// compile_commands.json and build.ninja in `chosen`, or if that is empty below the current folder and, `withCache`, in
/// PyTorch's cache.
std::vector<BuildRecord> findBuildRecords(const std::filesystem::path &chosen, const std::filesystem::path &watched,
                                          bool withCache);

/// A compile_commands.json that holds just this.
std::string databaseOf(const BuildRecord &record);

} // namespace warpsmith::tool
