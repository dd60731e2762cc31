// The last step for an output: the checks that need its machine code.
#pragma once

#include "rewriters/emit/edit/edit_source.h"
#include "tool/report/console.h"

namespace warpsmith::tool {

/// The text of a file that will be built without warpsmith. Where a kernel rests on code in headers, the output is
/// compiled, and then told what that kernel's machine code is. Files go into `folder`.
std::string sealedOutput(const frontend::SourceFile &source, const frontend::Toolchain &toolchain, rewrite::Edits edits,
                         const std::filesystem::path &folder, Console &console);

} // namespace warpsmith::tool
