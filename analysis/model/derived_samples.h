// Other launches of a kernel over the same allocations, to verify and tune it beyond the one that was seen.
// Each is traced at the corners and edges of its grid, and dropped if it leaves its allocations or races there.
#pragma once

#include "analysis/ir/evaluate.h"
#include "analysis/ir/stmt.h"

namespace warpsmith::model {

struct DerivedSample {
  /// As in "width=1023 height=767" or "truncated grid".
  std::string label;
  ir::Sample sample;
};

/// Nearly as large as `sample`, with odd extents and strides.
std::optional<DerivedSample> oddSize(const ir::Kernel &kernel, const ir::Sample &sample);

/// The odd size; a ladder of smaller sizes down to tiny ones; a truncated grid; other float parameters; and buffers
/// that start one element later.
std::vector<DerivedSample> derivedSamples(const ir::Kernel &kernel, const ir::Sample &sample);

/// `sample` with an integer parameter one less, or failing that one more.
std::optional<DerivedSample> changedByOne(const ir::Kernel &kernel, const ir::Sample &sample, const ir::Var &parameter);

/// The addresses inside allocations at which the launch's buffers start, in order. None if it reaches across one.
std::vector<uint64_t> poolCuts(const ir::Kernel &kernel, const ir::Sample &sample);

} // namespace warpsmith::model
