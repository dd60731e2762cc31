// Translation between the runtime's launches, which are bytes, and the IR's samples, which are values.
#pragma once

#include "rewriters/pipeline/variant.h"
#include "runtime/replay/requests.h"

namespace warpsmith::tool {

/// Throws Error if the captured arguments do not fit the kernel's parameters.
ir::Sample sampleOf(const ir::Kernel &kernel, const runtime::CapturedLaunch &captured);

/// The captured launch with the sample's geometry and values, for code that takes the original's arguments.
runtime::Launch launchOf(const runtime::Code &code, const runtime::CapturedLaunch &captured, const ir::Sample &sample);

/// A launch of the variant's kernel, which `code` names. Its globals are tied to the captured ones.
runtime::Launch launchOf(runtime::Code code, const runtime::CapturedLaunch &captured, const rewrite::Variant &variant,
                         const rewrite::ConcreteLaunch &launch);

/// The captured copy of a Device or Constant variable, or null.
const runtime::Allocation *capturedVariable(const runtime::CapturedLaunch &captured, const ir::Var &variable);

/// The Device and Constant variables that the kernel names.
std::vector<ir::Var> globalsOf(const ir::Kernel &kernel);

std::vector<runtime::BufferUse> bufferUses(const ir::Kernel &kernel, const runtime::CapturedLaunch &captured,
                                           const ir::Sample &sample);

} // namespace warpsmith::tool
