// What translate.py turns the inline PTX of `mma.sync`, `ldmatrix` and `cp.async` into.
#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <string_view>
#include <type_traits>

namespace cpu_runner {

struct Register {
  template <typename T>
  explicit Register(T &value) : place(const_cast<std::remove_const_t<T> *>(&value)), bytes(sizeof value) {}

  void *place;
  size_t bytes;
};

/// All the lanes of a warp have to call it. It sums in the order of the terms, and rounds each sum to nearest.
void multiplyRegisters(const char *instruction, std::initializer_list<Register> operands);

void copyAsynchronously(std::string_view instruction, std::initializer_list<Register> operands);

template <typename... T>
void runPtx(const char *instruction, T &&...operands) {
  if (std::strncmp(instruction, "cp.", 3) == 0) return copyAsynchronously(instruction, {Register(operands)...});
  multiplyRegisters(instruction, {Register(operands)...});
}

} // namespace cpu_runner

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): CUDA's names.
inline size_t __cvta_generic_to_global(const void *pointer) { return reinterpret_cast<size_t>(pointer); }
inline size_t __cvta_generic_to_shared(const void *pointer) { return reinterpret_cast<size_t>(pointer); }
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
