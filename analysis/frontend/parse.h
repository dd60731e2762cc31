// Reads a .cu file as nvcc would, and finds its kernels and their launches.
#pragma once

#include "analysis/frontend/source_file.h"
#include "analysis/frontend/toolchain.h"

namespace warpsmith::frontend {

/// Throws Error, naming the encoding, for text in UTF-16 or UTF-32.
void requireBytewiseEncoding(std::string_view text, const std::filesystem::path &path);

/// Throws Error, with its location, if the file cannot be read or parsed. Kernels are in the order of their
/// definitions.
SourceFile parseSource(const std::filesystem::path &path, const Toolchain &toolchain,
                       Headers headers = Headers::MayChange);

} // namespace warpsmith::frontend
