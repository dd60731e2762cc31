// --launch: a capture that is made up from the user's geometry and scalars, with generated inputs.
#pragma once

#include "analysis/frontend/source_file.h"
#include "analysis/ir/evaluate.h"
#include "runtime/capture/manifest.h"

namespace warpsmith::tool {

/// The buffers' contents are written to `folder`, which is made, unless it is empty. Throws UsageError for a spec that
/// does not fit a kernel of the source.
runtime::Capture captureFromSpecs(const frontend::SourceFile &source,
                                  const std::vector<std::vector<std::string>> &specs,
                                  const std::filesystem::path &folder);

/// A whole spec for the kernel, which has IR, with the sample's values.
std::string suggestedSpec(const frontend::KernelSource &kernel, const ir::Sample &sample);

} // namespace warpsmith::tool
