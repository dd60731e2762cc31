// The table of rewrites, by their stable names.
#pragma once

#include "rewriters/passes/schedule.h"

#include <optional>
#include <span>
#include <string_view>

namespace warpsmith::rewrite {

struct CatalogEntry {
  Rewrite rewrite;
  std::string_view name;
  std::string_view summary;
};

/// Roughly in the order in which they are applied.
std::span<const CatalogEntry> catalog();
std::string_view nameOf(Rewrite rewrite);
std::optional<Rewrite> rewriteNamed(std::string_view name);
RewriteSet allRewrites();

} // namespace warpsmith::rewrite
