// The fields of a schedule that the search varies and plans store.
#pragma once

#include "rewriters/pipeline/variant.h"

namespace warpsmith::rewrite {

struct KnobEntry {
  Knob knob;
  /// Its key in a plan.
  std::string_view name;
  std::variant<bool Schedule::*, int Schedule::*, std::array<int, 3> Schedule::*, TableHome Schedule::*> field;
  /// The variant's schedule, one step away in each direction that could make a difference. A tile grows only if the
  /// variant `hasRoom` for more registers.
  std::vector<Schedule> (*steps)(const Variant &variant, bool hasRoom);
};

std::span<const KnobEntry> allKnobs();

} // namespace warpsmith::rewrite
