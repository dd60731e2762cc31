// Device memory: host blocks of exactly the size asked for, so that AddressSanitizer sees any overrun.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace cpu_runner {

struct Allocation {
  uintptr_t address = 0;
  size_t bytes = 0;
};

std::optional<Allocation> allocationAt(uintptr_t address);

/// Null if there is no room.
void *allocate(size_t bytes);

} // namespace cpu_runner
