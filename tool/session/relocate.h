// Lets a text that stands in for a source file be compiled in another folder, and still find the same headers.
#pragma once

#include "analysis/frontend/source_file.h"

namespace warpsmith::tool {

/// Beside the new file, if the source's folder has a name that an #include cannot spell.
inline constexpr const char *kLinkToSource = "warpsmith-source";

struct Relocated {
  std::filesystem::path file;
  /// For nvcc, so that __FILE__ in those headers stays as it was.
  std::vector<std::string> flags;
};

/// Writes `text` as the file `name` in `folder`, which is made. An include path would change what other includes mean,
/// so each quoted name that leads to the source's neighbour is replaced by that file's path.
Relocated relocate(const frontend::SourceFile &source, const std::string &text, const std::filesystem::path &folder,
                   const std::filesystem::path &name);

} // namespace warpsmith::tool
