#include "analysis/frontend/source_file.h"

#include <llvm/Demangle/Demangle.h>

#include <cstdlib>

namespace warpsmith::frontend {
namespace {

/// The demangled symbol, less what nvcc adds to make internal names unique to their file.
std::string signatureOf(std::string symbol) {
  // With relocatable device code: __nv_static_<length>_<file's id>_<symbol>. The id may hold another symbol.
  constexpr std::string_view kPrefix = "__nv_static_";
  if (symbol.starts_with(kPrefix)) {
    const size_t idLength = std::strtoul(symbol.c_str() + kPrefix.size(), nullptr, 10);
    symbol.erase(0, symbol.find('_', kPrefix.size()) + idLength + 2);
  }
  std::string signature = llvm::demangle(symbol);
  for (size_t at = 0; (at = signature.find("_INTERNAL_", at)) != std::string::npos;) {
    const size_t end = signature.find("::", at);
    if (end == std::string::npos) break;
    signature.erase(at, end + 2 - at);
  }
  return signature;
}

} // namespace

bool sameKernel(const std::string &symbol, const std::string &otherSymbol) {
  return symbol == otherSymbol || signatureOf(symbol) == signatureOf(otherSymbol);
}

} // namespace warpsmith::frontend
