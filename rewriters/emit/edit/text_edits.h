// Replacing parts of a text, and inserting generated code into the user's file.
#pragma once

#include "analysis/frontend/source_file.h"

namespace warpsmith::rewrite {

struct Replacement {
  frontend::Span span;
  std::string text;
};

/// The spans must not overlap. Insertions at one offset keep their order.
std::string applyReplacements(std::string_view text, std::vector<Replacement> replacements);

/// Whole lines for the source file, which belong in `scope` whatever namespaces are open at `offset`.
struct Insertion {
  size_t offset = 0;
  std::vector<frontend::Scope> scope;
  std::string text;
};

/// Sets the insertions apart with blank lines and gives them the file's line endings.
std::vector<Replacement> placeInsertions(const frontend::SourceFile &source, const std::vector<Insertion> &insertions);

/// Whole lines for the end of the file.
Replacement placeAtEnd(const frontend::SourceFile &source, const std::string &text);

/// What separates a new statement from the one at `offset`: a line break and its indentation, if it starts a line.
std::string breakBefore(std::string_view text, size_t offset);

/// The namespaces and linkage blocks that are open at `offset`, outermost first.
std::vector<frontend::Scope> scopeAt(const frontend::SourceFile &source, size_t offset);

/// The last place at file scope that is not after `offset`, which is itself at namespace scope.
size_t fileScopeBefore(const frontend::SourceFile &source, size_t offset);

/// `text`, with the lines that lead from one scope to the other before it and those that lead back after it.
std::string inScope(const std::vector<frontend::Scope> &from, const std::vector<frontend::Scope> &to,
                    const std::string &text);

} // namespace warpsmith::rewrite
