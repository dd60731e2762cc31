// Atomics, fences and cache-hinted accesses. One thread runs at a time, so all are plain accesses.
#pragma once

#include <cmath>
#include <type_traits>

namespace cpu_runner {

/// Only the address decides an atomic's type, as with CUDA's overloads.
template <typename T>
using Operand = std::common_type_t<T>;

template <typename T>
T exchange(T *address, Operand<T> value) {
  T old = *address;
  *address = value;
  return old;
}

/// Integer atomics wrap around.
template <typename T>
T wrappingSum(T a, T b) {
  if constexpr (std::is_integral_v<T>)
    return T(std::make_unsigned_t<T>(a) + std::make_unsigned_t<T>(b));
  else
    return a + b;
}

bool isShared(const void *address);

} // namespace cpu_runner

#define CPU_RUNNER_ATOMIC(name, result)                                                                                \
  template <typename T>                                                                                                \
  T name(T *address, cpu_runner::Operand<T> value) {                                                                   \
    [[maybe_unused]] T old = *address;                                                                                 \
    return cpu_runner::exchange(address, result);                                                                      \
  }

CPU_RUNNER_ATOMIC(atomicAdd, cpu_runner::wrappingSum(old, value))
CPU_RUNNER_ATOMIC(atomicSub, T(unsigned(old) - unsigned(value)))
CPU_RUNNER_ATOMIC(atomicExch, value)
CPU_RUNNER_ATOMIC(atomicMin, value < old ? value : old)
CPU_RUNNER_ATOMIC(atomicMax, value > old ? value : old)
CPU_RUNNER_ATOMIC(atomicAnd, (old & value))
CPU_RUNNER_ATOMIC(atomicOr, old | value)
CPU_RUNNER_ATOMIC(atomicXor, old ^ value)
CPU_RUNNER_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
CPU_RUNNER_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
#undef CPU_RUNNER_ATOMIC

/// It flushes denormals, except in shared memory.
inline float atomicAdd(float *address, float value) {
  const auto flushed = [&](float number) {
    return std::fpclassify(number) == FP_SUBNORMAL && !cpu_runner::isShared(address) ? number * 0 : number;
  };
  return cpu_runner::exchange(address, flushed(flushed(*address) + flushed(value)));
}

template <typename T>
T atomicCAS(T *address, cpu_runner::Operand<T> expected, cpu_runner::Operand<T> value) {
  return cpu_runner::exchange(address, *address == expected ? value : *address);
}

inline void __threadfence() {}
/// In a cooperative launch, it lets the other blocks run.
void __threadfence_block();
inline void __threadfence_system() {}

#define CPU_RUNNER_LOAD(name)                                                                                          \
  template <typename T>                                                                                                \
  T name(const T *address) {                                                                                           \
    return *address;                                                                                                   \
  }
#define CPU_RUNNER_STORE(name)                                                                                         \
  template <typename T>                                                                                                \
  void name(T *address, cpu_runner::Operand<T> value) {                                                                \
    *address = value;                                                                                                  \
  }

CPU_RUNNER_LOAD(__ldg)
CPU_RUNNER_LOAD(__ldca)
CPU_RUNNER_LOAD(__ldcg)
CPU_RUNNER_LOAD(__ldcs)
CPU_RUNNER_STORE(__stcg)
CPU_RUNNER_STORE(__stcs)
CPU_RUNNER_STORE(__stwt)
#undef CPU_RUNNER_LOAD
#undef CPU_RUNNER_STORE
