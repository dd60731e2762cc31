// Reads the symbol table of a cubin, which is an ELF file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpsmith::runtime {

struct CubinSymbols {
  std::vector<std::string> functions;
  /// The __device__ and __constant__ variables, without the compiler's own strings and tables.
  std::vector<std::string> variables;
};

/// Gives what it could read of a damaged image.
CubinSymbols readCubinSymbols(std::string_view image);

} // namespace warpsmith::runtime
