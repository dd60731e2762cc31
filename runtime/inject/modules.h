// The cubins that the program has loaded, which are the only list of their variables.
#pragma once

#include "runtime/capture/manifest.h"

#include <cuda.h>
#include <memory>
#include <mutex>
#include <unordered_map>

namespace warpsmith::runtime {

struct Module {
  /// Empty if it was too large to keep.
  std::string image;
  std::vector<std::string> variables;

  /// Where its variables are in the instance that holds `function`.
  std::vector<Allocation> locateVariables(CUfunction function) const;
};

/// Thread-safe, and may be called from within any driver call.
class Modules {
public:
  void add(std::string_view image);

  /// The latest module to define the kernel, or null.
  std::shared_ptr<const Module> defining(const std::string &kernel) const;

private:
  mutable std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<const Module>> byKernel_;
  size_t keptBytes_ = 0;
};

} // namespace warpsmith::runtime
