#include "rewriters/schedule/catalog.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

constexpr auto kCatalog = std::to_array<CatalogEntry>({
    {Rewrite::Demote, "demote", "do accidental double arithmetic in float (fast)"},
    {Rewrite::Intrinsics, "intrinsics", "approximate maths functions, powers and divisions (fast)"},
    {Rewrite::Specialize, "specialize", "fix radii, channel counts and in-place pointers at the values seen"},
    {Rewrite::Constant, "constant", "share a table that every thread declares"},
    {Rewrite::Select, "select", "turn short branches into selects, and sorts into networks of minima and maxima"},
    {Rewrite::Shuffle, "shuffle", "fold shared-memory trees, and pass neighbours' values, within a warp"},
    {Rewrite::Coalesce, "coalesce", "swap axes, recover rows from a flat index, collapse axes"},
    {Rewrite::SplitBorder, "split-border", "drop tests and clamps in the interior"},
    {Rewrite::Promote, "promote", "keep global accumulators and small arrays in registers"},
    {Rewrite::FuseLoops, "fuse-loops", "merge a thread's loops over one range, passing values in registers"},
    {Rewrite::ParallelReduce, "parallel-reduce", "give a warp to each thread that walks a row"},
    {Rewrite::Lut, "lut", "look up a costly function of a small domain in a table"},
    {Rewrite::Hoist, "hoist", "compute once what all threads or all trips would"},
    {Rewrite::Unroll, "unroll", "unroll short loops whole and long ones in strips"},
    {Rewrite::Separate, "separate", "take window sums, minima and maxima row by row"},
    {Rewrite::Coarsen, "coarsen", "compute a tile of outputs per thread, sharing loads"},
    {Rewrite::Tile, "tile", "stage what a block reuses or transposes in shared memory"},
    {Rewrite::Vectorize, "vectorize", "load and store up to 16 bytes at a time"},
    {Rewrite::ReadOnly, "read-only", "mark inputs const __restrict__"},
    {Rewrite::Simd, "simd", "work on packed bytes and 16-bit halves"},
    {Rewrite::Strength, "strength", "turn divisions into multiplications, and narrow 64-bit indices"},
    {Rewrite::Privatize, "privatize", "gather contended atomics, and take arrays out of local memory"},
    {Rewrite::Texture, "texture", "read inputs through texture objects"},
    {Rewrite::BlockSize, "block-size", "choose the size and shape of blocks"},
    {Rewrite::FuseKernels, "fuse-kernels", "run consecutive launches as one kernel"},
    {Rewrite::Pack, "pack", "keep a buffer between two launches in a narrower type"},
    {Rewrite::Pin, "pin", "pin host buffers that are copied repeatedly (--transfers)"},
    {Rewrite::Streams, "streams", "overlap a loop's copies with its kernels (--transfers)"},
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
