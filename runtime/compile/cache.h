// A folder of values named by their keys' hashes, shared by threads and processes. It never fails: it misses.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace warpsmith::runtime {

/// SHA-256, in hexadecimal.
std::string digest(std::string_view text);

class DiskCache {
public:
  /// Removes the entries that were used longest ago until at most `maxBytes` remain. An empty `folder` keeps nothing.
  DiskCache(std::filesystem::path folder, std::uint64_t maxBytes);

  /// Misses on an entry that is damaged or of another format.
  std::optional<std::string> find(const std::string &key) const;
  void store(const std::string &key, const std::string &value) const;

private:
  std::filesystem::path fileFor(const std::string &key) const;

  std::filesystem::path folder_;
};

} // namespace warpsmith::runtime
