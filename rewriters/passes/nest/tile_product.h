// The part of `tile` for nests of matrix-product shape, such as convolution layers.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// Under Schedule::asProduct, gathers both operands into shared tiles, whatever their indices. Each sum keeps its
/// terms and their order.
void tileAsProduct(Program &program);

} // namespace warpsmith::rewrite
