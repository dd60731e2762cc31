// block-size for a kernel whose code must stay as nvcc made it: the same threads, in blocks of another shape.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// Up to so many threads, a block has room for the registers of any kernel.
inline constexpr int kThreadsOfAnyKernel = 128;

/// Why the kernel could tell if its threads were grouped otherwise along each dimension of the grid; or nothing.
std::array<std::optional<Reason>, 3> whyGroupsShow(const ir::Kernel &kernel);

/// The launch of the user's own kernel with the schedule's block. Nothing if that is declined.
std::optional<Geometry> regroupThreads(Program &program);

} // namespace warpsmith::rewrite
