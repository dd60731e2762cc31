// Finds, at run time, the CUDA Toolkit's shared libraries and the files installed beside warpsmith.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace warpsmith::runtime {

/// The toolkit's library called `name`, or `name` and a version.
std::optional<std::filesystem::path> findLibrary(const std::filesystem::path &toolkit, const std::string &name);

/// The LD_LIBRARY_PATH under which a child finds CUPTI. Throws Error if there is none that fits this build.
std::string libraryPathWithCupti(const std::filesystem::path &toolkit);

/// A file of lib/warpsmith/. Throws Error if it is missing.
std::filesystem::path installedFile(const std::string &name);

} // namespace warpsmith::runtime
