// Finds the host buffers that are copied again and again, and all that would have to change to pin each.
#pragma once

#include "analysis/frontend/host/index.h"

namespace warpsmith::frontend::host {

std::vector<HostBuffer> findHostBuffers(const Index &index);

} // namespace warpsmith::frontend::host
