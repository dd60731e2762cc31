// What ptxas made of the additions that the PTX left it free to fuse.
#pragma once

#include <map>
#include <string_view>
#include <vector>

namespace warpsmith::machine {

/// One machine instruction that stands for an addition.
struct AssembledSum {
  bool isFused = false;
  /// The lines of the PTX that computed a fused one's addend and its factors, where they are known, and otherwise 0.
  int addendLine = 0;
  std::vector<int> factorLines;
  /// For a multiplication that has taken in a later one by a power of two.
  bool isScaled = false;
};

/// By the line of the PTX. There are several where ptxas unrolled a loop.
using Assembly = std::map<int, std::vector<AssembledSum>>;

/// `listing` is what `nvdisasm -c -gp` prints for a cubin that was built with -lineinfo.
Assembly readAssembly(std::string_view listing);

} // namespace warpsmith::machine
