// Finds the sines and cosines of one angle, which one call of `sincos` can serve.
#pragma once

#include "analysis/ir/stmt.h"

#include <array>
#include <functional>

namespace warpsmith::structure {

/// Gives what is to stand for the sine and the cosine. It may add statements to `before`.
using AngleSharer = std::function<std::array<ir::Expr, 2>(const ir::Expr &angle, ir::Block &before)>;

/// Offers each angle whose sine and cosine are both taken, at a statement that always takes one of them, and replaces
/// both for as long as the angle keeps its value. Plain `sin` and `cos` count unless `onlyPaired`,
/// and only if the GPU computes them.
void shareAngles(ir::Block &body, bool onlyPaired, const AngleSharer &share);

/// The body with one call of `sincos` for each such pair of paired calls. It is only fit for printing.
ir::Block withSincosCalls(ir::Block body);

} // namespace warpsmith::structure
