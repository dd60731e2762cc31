// Only one file is written, so a header whose launches are to change is copied into it, in place of its #include.
#pragma once

#include "analysis/frontend/spelling.h"

#include <filesystem>
#include <set>

namespace warpsmith::frontend {

/// An #include of one of the user's headers.
struct Inclusion {
  /// Files are named as Clang found them. The includer is empty if it is not one of the user's files.
  std::filesystem::path includer, header;
  /// From the hash to the end of the name.
  Span directive;
  /// False if the header's guard or its `#pragma once` made Clang pass it by.
  bool isEntered = true;
};

/// How a text with copies differs from the source file.
struct HeaderCopies {
  /// What took the place of one of the file's own directives.
  struct Splice {
    Span span;
    std::string directive;
  };
  /// A `#line`, which leads locations to the user's files.
  struct Marker {
    Span span;
    size_t line = 1;
    std::string file;
  };

  std::vector<Splice> splices;
  std::vector<Marker> markers;
  std::set<std::filesystem::path> headers;
};

struct TextWithCopies {
  std::string text;
  HeaderCopies copies;
};

/// Copies `wanted` and the headers that lead to them. Returns nothing if the file itself does not include them all.
std::optional<TextWithCopies> copyHeaders(const std::filesystem::path &source, const std::string &text,
                                          const std::vector<Inclusion> &inclusions,
                                          const std::set<std::filesystem::path> &wanted);

} // namespace warpsmith::frontend
