// The program's texture and surface objects. Not thread-safe.
#pragma once

#include "runtime/capture/manifest.h"

#include <cuda.h>
#include <map>
#include <memory>
#include <optional>

namespace warpsmith::runtime {

class Textures {
public:
  /// With no `sampling`, it is a surface or has a view, and cannot be replayed.
  void created(std::uint64_t handle, const CUDA_RESOURCE_DESC &resource, const CUDA_TEXTURE_DESC *sampling);
  void destroyed(std::uint64_t handle) { live_.erase(handle); }

  /// Device memory that has to live until the launch's memory is saved.
  using Copies = std::vector<std::shared_ptr<const CUdeviceptr>>;

  /// Adds those whose handles the launch's arguments or `variables` hold. The GPU must be idle. Throws Error for one
  /// that cannot be replayed.
  Copies addUsed(CapturedLaunch &launch, const std::vector<Allocation> &variables) const;

private:
  struct Description {
    CUDA_RESOURCE_DESC resource;
    std::optional<CUDA_TEXTURE_DESC> sampling;
  };

  std::map<std::uint64_t, Description> live_;
};

} // namespace warpsmith::runtime
