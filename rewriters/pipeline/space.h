// Which schedules are worth trying for a kernel. Ranking them is the search's job.
#pragma once

#include "rewriters/pipeline/variant.h"

namespace warpsmith::rewrite {

struct SpaceOptions {
  RewriteSet allowed;
  /// Every schedule has these.
  RewriteSet forced;
  bool anyAlignment = false;
  /// Instructions are what limits the kernel, so large tiles that share them are worth their registers.
  bool computeBound = false;
  /// About how many threads keep the GPU busy; 0 if the launch's size is not to matter.
  int64_t threadsToFill = 0;
  /// Copied into every schedule.
  bool keepsKernel = false;
  int64_t sharedPerMultiprocessor = 0;
  int architecture = 0;
  Numerics numerics = Numerics::Exact;
  std::optional<std::set<std::string>> approximations;
};

/// Starting points, the model's favourite first.
std::vector<Schedule> seedSchedules(const ir::Kernel &kernel, const ir::Sample &sample, const SpaceOptions &given);

/// Schedules one step from the variant's: a tile or unroll factor doubled or halved, or one rewrite dropped or added.
/// A tile grows only if the variant `hasRoom` for more registers.
std::vector<Schedule> neighbourSchedules(const Variant &variant, const SpaceOptions &given, bool hasRoom = true);

/// The variant's schedule with each other block shape that keeps its accesses coalesced.
std::vector<Schedule> blockSchedules(const Variant &variant, const SpaceOptions &options);

} // namespace warpsmith::rewrite
