#include "analysis/frontend/source_file.h"

#include <llvm/Demangle/Demangle.h>

namespace warpsmith::frontend {
namespace {

/// The demangled symbol, less what nvcc adds to make internal names unique to their file.
std::string signatureOf(std::string symbol) {
  // With relocatable device code: __nv_static_<length>__<file's id>_<symbol>.
  if (const size_t inner = symbol.find("__Z"); symbol.starts_with("__nv_static_") && inner != std::string::npos)
    symbol.erase(0, inner + 1);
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
