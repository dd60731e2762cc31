// Checks on the files that a command reads and writes, made before the long work.
#pragma once

#include "analysis/frontend/toolchain.h"
#include "tool/session/options.h"

namespace warpsmith::tool {

/// Throws UsageError if an output would replace an input or another output, and Error if the source is unreadable or
/// empty, or an output cannot be written.
void checkPaths(const Options &options, bool writesPlan = true);

/// Throws UsageError if an output would replace any other file that the run reads. nvcc is asked.
void protectInputs(const Options &options, const frontend::Toolchain &toolchain, bool writesPlan = true);

/// Whether the source includes headers from its own folder that a build of the output would not find.
bool outputNeedsIncludePath(const Options &options, std::string_view sourceText);

/// The folder that holds `file`; "." if it names none.
std::filesystem::path folderOf(const std::filesystem::path &file);

/// Throws UsageError if an output is one of the inputs that exist.
void refuseToReplace(const std::vector<std::filesystem::path> &outputs,
                     const std::vector<std::filesystem::path> &inputs);

} // namespace warpsmith::tool
