// Barriers, shuffles, votes and warp reductions. Threads that have exited are not waited for.
#pragma once

#include <cstdint>
#include <cstring>

void __syncthreads();
/// What a thread_block's sync comes to. Only barrier 0 is modelled.
inline void __barrier_sync(unsigned) { __syncthreads(); }
int __syncthreads_count(int predicate);
int __syncthreads_and(int predicate);
int __syncthreads_or(int predicate);

void __syncwarp(unsigned mask = 0xffffffffu);
/// The lanes that wait at the same line of the source.
unsigned __activemask(unsigned line = __builtin_LINE());
unsigned __ballot_sync(unsigned mask, int predicate);
int __any_sync(unsigned mask, int predicate);
int __all_sync(unsigned mask, int predicate);

unsigned __reduce_add_sync(unsigned mask, unsigned value);
unsigned __reduce_min_sync(unsigned mask, unsigned value);
unsigned __reduce_max_sync(unsigned mask, unsigned value);
int __reduce_add_sync(unsigned mask, int value);
int __reduce_min_sync(unsigned mask, int value);
int __reduce_max_sync(unsigned mask, int value);

namespace cpu_runner {

enum class Shuffle { Index, Up, Down, Xor };

/// Gives garbage if the source lane takes no part.
uint64_t shuffleBits(Shuffle kind, unsigned mask, uint64_t bits, unsigned operand, unsigned width);

template <typename T>
T shuffle(Shuffle kind, unsigned mask, T value, unsigned operand, unsigned width) {
  static_assert(sizeof(T) <= sizeof(uint64_t));
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = shuffleBits(kind, mask, bits, operand, width);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

} // namespace cpu_runner

#define CPU_RUNNER_SHUFFLE(name, kind)                                                                                 \
  template <typename T>                                                                                                \
  auto name(unsigned mask, T value, unsigned operand, int width = 32) {                                                \
    return cpu_runner::shuffle(cpu_runner::Shuffle::kind, mask, +value, operand, width);                               \
  }

CPU_RUNNER_SHUFFLE(__shfl_sync, Index)
CPU_RUNNER_SHUFFLE(__shfl_up_sync, Up)
CPU_RUNNER_SHUFFLE(__shfl_down_sync, Down)
CPU_RUNNER_SHUFFLE(__shfl_xor_sync, Xor)
#undef CPU_RUNNER_SHUFFLE
