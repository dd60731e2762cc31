// `warpsmith nvcc`: runs nvcc with the sources that a plan rewrites swapped for their optimized text.
#pragma once

#include "tool/report/console.h"

#include <filesystem>

namespace warpsmith::tool {

struct Compilation {
  int exitCode = 0;
  /// What nvcc printed.
  std::string output;
};

/// `arguments` are those after `nvcc`. With no plan, or no source to compile, nvcc takes this process's place.
/// Throws Error for a plan that cannot be used.
Compilation standInForNvcc(std::vector<std::string> arguments, Console &console);

} // namespace warpsmith::tool
