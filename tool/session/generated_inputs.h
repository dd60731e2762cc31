// Sizes a launch's buffers by tracing its threads, and fills them.
#pragma once

#include "analysis/frontend/source_file.h"
#include "analysis/ir/evaluate.h"
#include "runtime/capture/manifest.h"

namespace warpsmith::tool {

struct DescribedLaunch {
  const frontend::KernelSource *kernel = nullptr;
  /// Without the buffers.
  ir::Sample sample;
  /// Buffers whose size the user gave, and those that are the same as another.
  ir::VarMap<uint64_t> bytes;
  ir::VarMap<ir::Var> aliases;
};

/// Contents go into files in `folder`, unless that is empty. Throws Error if the buffers would be too large.
runtime::CapturedLaunch withGeneratedInputs(DescribedLaunch described, const std::filesystem::path &folder);

} // namespace warpsmith::tool
