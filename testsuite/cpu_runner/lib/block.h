// Running the threads of one block, and the points at which they meet.
#pragma once

#include "testsuite/cpu_runner/include/cpu_launch.h"

#include <array>
#include <cstdint>

namespace cpu_runner {

enum class Order { Forward, Reverse };

/// What CPU_RUNNER_ORDER asks for.
Order chosenOrder();

/// The coordinates of the `index`th element of `extent`, x fastest.
uint3 coordinates(uint64_t index, dim3 extent);

/// Runs `body` once for each thread of blockDim. A thread runs until it ends or has to wait for others.
void runBlock(ThreadBody body, Order order);

/// Runs a line of blocks in turns, each until it ends or one of its threads makes a __threadfence_block. They have one
/// shared memory, so none may count on its contents across that.
void runBlocksTogether(ThreadBody body, Order order);

struct BarrierTally {
  unsigned arrived = 0;
  unsigned agreed = 0;
};

/// Waits for every thread that has not exited.
BarrierTally meetBlock(bool predicate);

struct WarpValues {
  /// The lanes that took part.
  unsigned present = 0;
  std::array<uint64_t, warpSize> values{};
};

/// Waits for every lane in `mask` that has not exited.
WarpValues meetWarp(unsigned mask, uint64_t value);

/// Waits until the warp can go no further, and returns the lanes that are then waiting at the same `site`.
unsigned meetConverged(unsigned site);

unsigned currentLane();

} // namespace cpu_runner
