// Which of a project's sources the captured kernels come from.
#pragma once

#include "runtime/capture/manifest.h"
#include "tool/project/build_records.h"

namespace warpsmith::tool {

struct SelectedSource {
  BuildRecord record;
  /// The time of the kernels that it defines or launches, and a digest of their launches.
  double ms = 0;
  std::string launches;
};

/// The most time first.
std::vector<SelectedSource> selectSources(const std::vector<BuildRecord> &records, const runtime::Capture &capture);

} // namespace warpsmith::tool
