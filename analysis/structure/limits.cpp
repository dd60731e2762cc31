#include "analysis/structure/limits.h"

#include "analysis/ir/walk.h"
#include "support/text.h"

namespace warpsmith::structure {
namespace {

using namespace ir;

constexpr int kMostNodes = 10000;
/// Each `else if`, `case` and early return opens a level.
constexpr int kMostLevels = 300;

const Stmt *firstTooDeep(const Block &block, int level) {
  for (const Stmt &stmt : block)
    for (const Block *inner : blocksOf(stmt))
      if (const Stmt *found = level == kMostLevels ? &stmt : firstTooDeep(*inner, level + 1)) return found;
  return nullptr;
}

} // namespace

std::optional<Reason> findExcess(const Kernel &kernel) {
  if (const Stmt *deep = firstTooDeep(kernel.body, 0))
    return Reason{concat("the kernel nests branches and loops past the limit of ", kMostLevels, " levels"),
                  deep->location};
  int nodes = 0;
  if (anyNode(kernel.body, [&](const Expr &) { return ++nodes > kMostNodes; }))
    return Reason{
        concat("with its helpers inlined, the kernel is past the limit of ", kMostNodes, " operations and operands"),
        kernel.location};
  return std::nullopt;
}

} // namespace warpsmith::structure
