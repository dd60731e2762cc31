// Reads from nvcc's machine code how it compiled each kernel's multiply-adds, and pins the kernel to that.
#pragma once

#include "analysis/frontend/source_file.h"
#include "tool/session/machine_code.h"

namespace warpsmith::tool {

/// Sets each kernel's `mayRefuseBlocks`, and its `pinned` and `fusesAlikeOn` or else its `unpinnable`. `original` is
/// the source's build for the first target. Files go into `folder`.
void readMachineCode(frontend::SourceFile &source, const frontend::Toolchain &toolchain, const DeviceCode &original,
                     const std::filesystem::path &folder);

/// Throws Error unless the generated kernels fuse each library function's product that they have to. `output` builds
/// `text`.
void checkFusedCalls(const TrialBuild &output, const std::string &text, const frontend::Toolchain &toolchain);

} // namespace warpsmith::tool
