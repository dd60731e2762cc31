// Finds, at run time, the CUDA Toolkit's shared libraries and the files installed beside warpsmith.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>

namespace warpsmith::runtime {

/// The toolkit's library called `name`, or `name` and a version.
std::optional<std::filesystem::path> findLibrary(const std::filesystem::path &toolkit, const std::string &name);

inline constexpr std::array cuptiNames = {"libcupti.so.13", "libcupti.so.12"};
/// Tells the worker and the injected library which CUPTI to load.
inline constexpr const char *cuptiVariable = "WARPSMITH_CUPTI";

/// The toolkit's CUPTI, or else pip's or the system's. Throws Error if there is none.
std::filesystem::path findCupti(const std::filesystem::path &toolkit);

/// The toolkit's folder that holds cuda_fp16.h.
std::filesystem::path findHeaders(const std::filesystem::path &toolkit);

/// A file of lib/warpsmith/. Throws Error if it is missing.
std::filesystem::path installedFile(const std::string &name);

} // namespace warpsmith::runtime
