#include "rewriters/schedule/catalog.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

constexpr auto kCatalog = std::to_array<CatalogEntry>({
    {Rewrite::Specialize, "specialize", "fix radii, channel counts and in-place pointers at the values seen"},
    {Rewrite::Constant, "constant", "share a table that every thread declares"},
    {Rewrite::Select, "select", "turn compare-and-swap branches into minima and maxima"},
    {Rewrite::Coalesce, "coalesce", "swap axes, recover rows from a flat index, collapse axes"},
    {Rewrite::SplitBorder, "split-border", "drop tests and clamps in the interior"},
    {Rewrite::Promote, "promote", "keep global accumulators and small arrays in registers"},
    {Rewrite::Lut, "lut", "look up a costly function of a byte in a table"},
    {Rewrite::Unroll, "unroll", "unroll short loops whole and long ones in strips"},
    {Rewrite::Separate, "separate", "take integer window sums, minima and maxima row by row"},
    {Rewrite::Coarsen, "coarsen", "compute a tile of outputs per thread, sharing loads"},
    {Rewrite::Vectorize, "vectorize", "load and store up to 16 bytes at a time"},
    {Rewrite::ReadOnly, "read-only", "mark inputs const __restrict__"},
    {Rewrite::Simd, "simd", "take minima and maxima of two outputs in one register"},
    {Rewrite::Privatize, "privatize", "gather contended atomics per thread, warp and block"},
    {Rewrite::BlockSize, "block-size", "choose the size and shape of blocks"},
});

} // namespace

std::span<const CatalogEntry> catalog() { return kCatalog; }

std::string_view nameOf(Rewrite rewrite) { return std::ranges::find(kCatalog, rewrite, &CatalogEntry::rewrite)->name; }

std::optional<Rewrite> rewriteNamed(std::string_view name) {
  const auto *const found = std::ranges::find(kCatalog, name, &CatalogEntry::name);
  return found == kCatalog.end() ? std::nullopt : std::optional(found->rewrite);
}

RewriteSet allRewrites() {
  RewriteSet all;
  for (const CatalogEntry &entry : kCatalog) all.insert(entry.rewrite);
  return all;
}

} // namespace warpsmith::rewrite
