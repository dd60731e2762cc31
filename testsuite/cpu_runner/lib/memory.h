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

} // namespace cpu_runner
