// Global accesses that fetch more than a warp uses.
#pragma once

#include "analysis/ir/evaluate.h"
#include "analysis/ir/stmt.h"

namespace warpsmith::model {

struct UncoalescedAccess {
  Location location;
  std::string buffer;
  bool isWrite = false;
  /// 32-byte sectors that one warp's request touches, and how many would hold the same bytes if they were adjacent.
  double sectorsPerRequest = 0;
  double idealSectors = 0;
  /// The commonest distance between the addresses of neighbouring threads.
  int64_t strideBytes = 0;

  /// One line, without the location.
  std::string text() const;
};

/// One entry for each source line, buffer and direction, in source order. Addresses that depend on data are left out.
std::vector<UncoalescedAccess> findUncoalesced(const ir::Kernel &kernel, const ir::Sample &sample);

} // namespace warpsmith::model
