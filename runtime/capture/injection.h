// What record() and the library that it injects agree on.
#pragma once

namespace warpsmith::runtime::injection {

inline constexpr const char *libraryName = "libwarpsmith_inject.so";

// Environment variables, from RecordOptions. With the folder alone, the library only takes turns on the GPU.
inline constexpr const char *folderVariable = "WARPSMITH_CAPTURE_FOLDER";
inline constexpr const char *launchesVariable = "WARPSMITH_CAPTURE_LAUNCHES";
inline constexpr const char *bytesVariable = "WARPSMITH_CAPTURE_BYTES";

// Files that the library leaves in the folder, beside the manifest.
/// Made by the first process to launch a kernel, which is the only one recorded.
inline constexpr const char *claimFile = "claimed";
/// The nanoseconds that the process has waited for its turns, and those that it has used them.
inline constexpr const char *turnsFile = "turns";
/// Holds the reason, if recording failed.
inline constexpr const char *failureFile = "failure";
inline constexpr const char *memoryPrefix = "memory-";
inline constexpr const char *memorySuffix = ".bin";
inline constexpr const char *modulePrefix = "module-";
inline constexpr const char *moduleSuffix = ".cubin";

} // namespace warpsmith::runtime::injection
