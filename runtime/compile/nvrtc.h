// NVRTC, loaded at run time so that warpsmith starts without it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace warpsmith::runtime {

struct NvrtcOutput {
  /// Empty if the source was rejected.
  std::string cubin;
  std::string log;
};

class Nvrtc {
public:
  /// Throws Error if it cannot be loaded. It is never unloaded.
  explicit Nvrtc(const std::filesystem::path &toolkit);

  /// Differs between any two builds of NVRTC, patch releases included.
  const std::string &identity() const { return identity_; }

  /// Thread-safe.
  NvrtcOutput compile(const std::string &source, const std::vector<std::string> &options) const;

private:
  void *library_ = nullptr;
  std::string identity_;
  bool hasOwnCache_ = false;
};

} // namespace warpsmith::runtime
