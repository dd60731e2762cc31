// C++ symbols as they are written in source.
#pragma once

#include <cstdlib>
#include <cxxabi.h>
#include <memory>
#include <string>

namespace warpsmith {

/// `symbol` itself if it is not mangled.
inline std::string demangle(const std::string &symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void *)> name(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                     std::free);
  return name ? name.get() : symbol;
}

} // namespace warpsmith
