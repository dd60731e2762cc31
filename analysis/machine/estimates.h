// Gives each value of a graph a number that survives what a compiler does to shapes: moving a sign, or moving an
// operation into the arms of a choice, as in `w * (inside ? a[i] : 0)`.
#pragma once

#include "analysis/machine/value_graph.h"

namespace warpsmith::machine {

/// Inputs are random, and a choice is the mean of its alternatives. NaN for what depends on itself.
std::vector<double> estimatesOf(const ValueGraph &graph);

/// Within what the rounding of folded constants explains.
bool areClose(double first, double second);

} // namespace warpsmith::machine
