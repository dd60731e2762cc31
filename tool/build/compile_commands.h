// A source's nvcc flags, from the compile_commands.json of its build.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace warpsmith::tool {

struct CompileCommand {
  std::filesystem::path nvcc;
  /// With options files expanded and paths made absolute, and without the source.
  std::vector<std::string> flags;
  /// Those that were read for it.
  std::vector<std::filesystem::path> files;
};

/// `database` is the file or its folder. Throws Error if it cannot be read, or has no nvcc command for the source.
CompileCommand compileCommandOf(const std::filesystem::path &database, const std::filesystem::path &source);

/// Makes this the nvcc that warpsmith finds. A bare name changes nothing.
void preferNvcc(const std::filesystem::path &nvcc);

} // namespace warpsmith::tool
