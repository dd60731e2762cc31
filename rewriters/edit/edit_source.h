// Writes the optimized file: the user's bytes, with generated code inserted and launch sites sent to launchers.
#pragma once

#include "analysis/frontend/source_file.h"
#include "rewriters/schedule/variant.h"

namespace warpsmith::rewrite {

struct KernelEdit {
  const frontend::KernelSource *kernel = nullptr;
  /// The launcher runs the first whose checks pass, and otherwise the original.
  std::vector<Variant> variants;
  /// A one-line comment for each variant, without the slashes.
  std::vector<std::string> headlines;
};

struct EditedSource {
  std::string text;
  /// For each edit, the names given to its variants' kernels.
  std::vector<std::vector<std::string>> kernelNames;
  /// Code to append to `text` so that a shared library built from it lets the worker call each launcher;
  /// check_entries.h lists its functions.
  std::string checkEntries;
};

/// With no edits, the text is the source's own. The same input always gives the same bytes. Throws Error for a kernel
/// that has an obstacle. With `tracesLines`, #line directives make diagnostics and profiles lead to the source.
EditedSource editSource(const frontend::SourceFile &source, const std::vector<KernelEdit> &edits,
                        bool tracesLines = false);

} // namespace warpsmith::rewrite
