// A texture object that lives as long as its last owner.
#pragma once

#include "runtime/driver/driver.h"
#include "runtime/replay/requests.h"

#include <memory>

namespace warpsmith::runtime {

using TextureObject = std::shared_ptr<const CUtexObject>;

/// `memory` is where the texture's captured address now lies.
TextureObject makeTexture(const Texture &texture, CUdeviceptr memory);

/// The same, with the handle that it had in the program, since a kernel may keep that anywhere. Throws Error if the
/// driver does not hand that one out.
TextureObject remakeTexture(const CapturedTexture &texture, CUdeviceptr memory);

} // namespace warpsmith::runtime
