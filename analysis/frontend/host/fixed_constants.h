// Finds the __constant__ tables that keep the values they were declared with.
#pragma once

#include "analysis/frontend/host/index.h"

namespace warpsmith::frontend::host {

/// As HostProgram::fixedConstants.
std::map<std::string, std::vector<int64_t>> findFixedConstants(const Index &index, const UserCode &code);

} // namespace warpsmith::frontend::host
