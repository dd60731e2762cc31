// What `tune` and the library that it preloads into a build agree on.
#pragma once

namespace warpsmith::runtime::watch {

inline constexpr const char *libraryName = "libwarpsmith_watch.so";
/// Names a folder. Each run of nvcc leaves a file there with its own folder and then its words, each ended by a zero.
inline constexpr const char *folderVariable = "WARPSMITH_WATCH";

} // namespace warpsmith::runtime::watch
