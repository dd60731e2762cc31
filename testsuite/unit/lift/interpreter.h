// Runs one thread of a kernel's IR on the host.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::test {

/// For kernels of the form `(const int *in, int *out, int n)`. Throws at an access out of bounds, at a read of a
/// scalar without a value, and at an operation whose result is undefined.
void interpret(const ir::Kernel &kernel, const std::vector<int> &in, std::vector<int> &out, int n);

} // namespace warpsmith::test
