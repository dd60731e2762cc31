// One report from those of the parts.
#pragma once

#include "tool/project/part.h"

namespace warpsmith::tool {

struct FailedSource {
  std::string source, reason;
};

/// A page if the path ends in .html, and otherwise JSON.
void writeJointReport(const std::filesystem::path &path, const std::vector<Part> &parts,
                      const std::vector<FailedSource> &failures);

} // namespace warpsmith::tool
