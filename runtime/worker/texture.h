// A texture object that lives as long as its last owner.
#pragma once

#include "runtime/driver/driver.h"
#include "runtime/replay/requests.h"

#include <memory>

namespace warpsmith::runtime {

using TextureObject = std::shared_ptr<const CUtexObject>;

/// `memory` is where the texture's captured address now lies, in an allocation of `bytes`.
TextureObject makeTexture(const Texture &texture, CUdeviceptr memory, std::uint64_t bytes);

} // namespace warpsmith::runtime
