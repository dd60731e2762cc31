// What earlier attempts at a kernel found out. An attempt takes every object in the form that reads best and that the
// passes see through. If that proves too narrow, it records so here and is thrown away.
#pragma once

#include "analysis/frontend/lift/value.h"

#include <set>

namespace warpsmith::frontend::lift {

struct Lessons {
  /// Until then, arguments and pointers are used in place.
  std::set<LeafKey> assigned;
  std::set<LeafKey> nullable;
  /// For pointers that move by less than what they point to.
  std::map<LeafKey, int64_t> units;
  /// Pointers that lead into several objects, and so are kept as addresses.
  std::set<LeafKey> raw;
  /// Objects, by their roots, that are used as another type, and so are kept as words.
  std::set<const void *> flat;
  /// Those whose address is used as a number.
  std::set<const void *> exposed;
  /// Whether a pointer is tested that the kernel may have set to null. All of those are then kept as addresses.
  bool testsNull = false;
  /// Whether the members of a cooperative_groups::thread_block are used.
  bool opensGroups = false;

  bool operator==(const Lessons &) const = default;
};

} // namespace warpsmith::frontend::lift
