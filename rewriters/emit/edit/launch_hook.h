// Launches that have no text to edit are caught at run time by their kernel's address: those in a header or through a
// pointer, in the call that nvcc makes for each, and those by cudaLaunchKernel and its kin.
#pragma once

#include "rewriters/emit/edit/launcher.h"
#include "rewriters/emit/edit/text_edits.h"

namespace warpsmith::rewrite {

struct LaunchHook {
  /// For before the first of SourceFile::launchCalls, and for the end of the file. Either may be empty.
  std::string declarations, definitions;
  std::vector<Replacement> replacements;
};

LaunchHook makeLaunchHook(const frontend::SourceFile &source, const std::vector<Launcher> &launchers,
                          const Naming &naming);

} // namespace warpsmith::rewrite
