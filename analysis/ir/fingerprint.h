// A kernel's meaning as text, for telling whether two kernels are the same.
#pragma once

#include "analysis/ir/stmt.h"

#include <string>

namespace warpsmith::ir {

/// Leaves out the names of locals and all locations.
std::string fingerprintOf(const Kernel &kernel);

} // namespace warpsmith::ir
