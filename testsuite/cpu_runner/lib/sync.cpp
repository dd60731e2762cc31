// Barriers, shuffles, votes and warp reductions, in terms of the block's meeting points.
#include "testsuite/cpu_runner/include/cpu_sync.h"

#include "testsuite/cpu_runner/lib/block.h"
#include "testsuite/cpu_runner/lib/common.h"

#include <algorithm>
#include <functional>

namespace cpu_runner {
namespace {

/// A lane whose source lies outside its segment keeps its own value.
unsigned sourceLane(Shuffle kind, unsigned lane, unsigned operand, unsigned width) {
  unsigned first = lane & ~(width - 1), end = first + width;
  operand %= warpSize;
  switch (kind) {
  case Shuffle::Index: return first + operand % width;
  case Shuffle::Up: return lane >= first + operand ? lane - operand : lane;
  case Shuffle::Down: return lane + operand < end ? lane + operand : lane;
  case Shuffle::Xor: return (lane ^ operand) < end ? lane ^ operand : lane;
  }
  return lane;
}

template <typename T, typename Combine>
T reduce(unsigned mask, T value, Combine combine) {
  WarpValues warp = meetWarp(mask, uint64_t(value));
  for (unsigned lane = 0; lane < warpSize; ++lane)
    if (lane != currentLane() && (warp.present >> lane & 1)) value = T(combine(value, T(warp.values[lane])));
  return value;
}

} // namespace

uint64_t shuffleBits(Shuffle kind, unsigned mask, uint64_t bits, unsigned operand, unsigned width) {
  WarpValues warp = meetWarp(mask, bits);
  unsigned source = sourceLane(kind, currentLane(), operand, width);
  return warp.present >> source & 1 ? warp.values[source] : kGarbage * 0x0101010101010101u;
}

} // namespace cpu_runner

using namespace cpu_runner;

void __syncthreads() { meetBlock(false); }
int __syncthreads_count(int predicate) { return int(meetBlock(predicate).agreed); }
int __syncthreads_and(int predicate) { return meetBlock(!predicate).agreed == 0; }
int __syncthreads_or(int predicate) { return meetBlock(predicate).agreed != 0; }

void __syncwarp(unsigned mask) { meetWarp(mask, 0); }
unsigned __activemask(unsigned line) { return meetConverged(line); }
unsigned __ballot_sync(unsigned mask, int predicate) {
  return reduce(mask, unsigned(predicate != 0) << currentLane(), std::bit_or());
}
int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, !predicate) == 0; }

unsigned __reduce_add_sync(unsigned mask, unsigned value) { return reduce(mask, value, std::plus()); }
unsigned __reduce_min_sync(unsigned mask, unsigned value) { return reduce(mask, value, std::ranges::min); }
unsigned __reduce_max_sync(unsigned mask, unsigned value) { return reduce(mask, value, std::ranges::max); }
int __reduce_add_sync(unsigned mask, int value) { return int(__reduce_add_sync(mask, unsigned(value))); }
int __reduce_min_sync(unsigned mask, int value) { return reduce(mask, value, std::ranges::min); }
int __reduce_max_sync(unsigned mask, int value) { return reduce(mask, value, std::ranges::max); }
