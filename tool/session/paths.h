// Checks on the files that a command reads and writes, made before the long work.
#pragma once

#include "tool/session/options.h"

namespace warpsmith::tool {

/// Throws UsageError if an output would replace an input or another output, and Error if the source is unreadable or
/// empty, or an output cannot be written.
void checkPaths(const Options &options, bool writesPlan = true);

/// Whether the source includes headers from its own folder that a build of the output would not find.
bool outputNeedsIncludePath(const Options &options, std::string_view sourceText);

/// A header of the source for which `folder`, first on the include path, would give another file. Empty if none.
std::string includeMisledBy(const std::filesystem::path &folder, const std::filesystem::path &source,
                            const std::vector<std::string> &flags);

/// The folder that holds `file`; "." if it names none.
std::filesystem::path folderOf(const std::filesystem::path &file);

} // namespace warpsmith::tool
