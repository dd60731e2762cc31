// Saves device memory and cubins in the capture folder, in files named after their contents.
#pragma once

#include "runtime/capture/manifest.h"

#include <functional>

namespace warpsmith::runtime {

class Store {
public:
  Store(std::filesystem::path folder, std::uint64_t maxBytes) : folder_(std::move(folder)), bytesLeft_(maxBytes) {}

  /// Each returns the file's name, and throws Error if the limit or the disk leaves no room.
  std::string saveMemory(const Allocation &allocation);
  std::string saveModule(std::string_view image) const;

private:
  void forEachChunk(const Allocation &allocation, const std::function<void(std::uint64_t, std::string_view)> &visit);
  void write(const Allocation &allocation, const std::filesystem::path &file);

  std::filesystem::path folder_;
  std::uint64_t bytesLeft_;
  std::vector<char> chunk_;
};

} // namespace warpsmith::runtime
