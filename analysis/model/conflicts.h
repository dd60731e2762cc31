// Pairs of traced threads that touch the same global memory with nothing to order them.
#pragma once

#include "analysis/model/domain.h"

namespace warpsmith::model {

struct Conflict {
  Access write;
  Access other;
  Point writer;
  Point otherThread;
};

struct ConflictOptions {
  /// Also count two stores whose values cannot be compared.
  bool strict = false;
  /// Also count accesses that only some data leads to.
  bool uncertain = false;
  /// Loads, as sites, to leave out.
  std::set<const ir::Node *> ignored;
};

/// Looks among the neighbours of the domain's corners and of its centre.
std::optional<Conflict> findConflict(const Tracer &tracer, const ir::Sample &sample, const Domain &domain,
                                     const ConflictOptions &options = {});

} // namespace warpsmith::model
