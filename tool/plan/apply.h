// Rewrites a source file as a plan says, with no GPU and no search.
#pragma once

#include "analysis/frontend/source_file.h"
#include "tool/plan/plan.h"
#include "tool/report/console.h"

namespace warpsmith::tool {

struct Application {
  std::filesystem::path source;
  std::vector<std::string> nvccFlags;
  /// As in "sm_90". If empty, the highest of the plan's that the flags allow.
  std::string architecture;
  /// Whether a stale entry is an error, and not a warning that leaves its kernel as written.
  bool isStrict = false;
  /// Whether the text is compiled at once and thrown away. It then needs no checks of its build, and #line directives
  /// lead back to the source.
  bool isForThisBuild = false;
};

struct Applied {
  std::string text;
  bool isChanged = false;
  /// Of the user's own.
  size_t rewrittenKernels = 0;
  /// As it was read, if anything is changed.
  std::shared_ptr<const frontend::SourceFile> source;
};

/// The entries for the file, the highest architecture first.
std::vector<const PlannedSource *> entriesFor(const Plan &plan, const std::filesystem::path &source);

/// Throws Error if the plan has no entry for the file, or the file cannot be parsed.
Applied applyPlan(const Plan &plan, const Application &application, Console &console);

} // namespace warpsmith::tool
