// Proves that code sorts an array, wholly or in part, with no pattern to match. It runs the code on values of which
// nothing is known but what comparisons have shown, and takes both ways where that does not decide a comparison.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::rewrite {

/// A 9x9 window.
inline constexpr int kMostSorted = 81;

/// For each element that the code touches, the rank among those of the value that it ends up with, if that is certain.
using Ranks = std::map<int, std::optional<int>>;

/// Nothing unless the code only compares and rearranges the array's values, steered by integers that it sets itself.
/// The values are taken to be totally ordered.
std::optional<Ranks> ranksAfter(const ir::Block &code, const ir::Var &array);

} // namespace warpsmith::rewrite
