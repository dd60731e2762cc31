#include "rewriters/analyses/tally.h"

#include "rewriters/analyses/access.h"

#include "rewriters/analyses/reductions.h"
#include <algorithm>
#include <bit>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kMostCounted = 1 << 20;

/// Whether it is a loop that sets every element to zero, and does nothing else to the array.
bool clears(const Stmt &stmt, const Var &array, const Facts &known) {
  const auto *loop = stmt.as<For>();
  if (!loop || integerValue(loop->begin) != 0 || integerValue(loop->step) != 1 || tripsOf(*loop) != array->count)
    return false;
  return std::ranges::all_of(loop->body, [&](const Stmt &inner) {
    const auto *store = inner.as<Store>();
    return !mentionedIn({inner}).contains(array) ||
           (store && isZero(store->value) &&
            known.offsetOf(store->target) == Polynomial::of(loop->counter) * sizeOf(array->type));
  });
}

class TallyCounter {
public:
  TallyCounter(Tally &tally, const Facts &known) : tally_(tally), known_(known) {}

  /// `times` is how often the statement may run. False if it breaks the pattern.
  bool visit(const Stmt &stmt, std::optional<int64_t> times, bool isUpdating) {
    const auto *store = stmt.as<Store>();
    if (stmt.as<While>()) times.reset();
    if (store && store->target->variable == tally_.array) return noteUpdate(*store, times);
    for (const Expr &expr : expressionsOf(stmt)) {
      if (isUpdating && mentions(expr, {tally_.array})) return false;
      forEachNode(expr, [&](const Expr &node) {
        if (node->variable == tally_.array) add(tally_.reads, times);
      });
    }
    if (const auto *loop = stmt.as<For>())
      times = times && tripsOf(*loop) ? bounded(*times * *tripsOf(*loop)) : std::nullopt;
    return std::ranges::all_of(blocksOf(stmt), [&](const Block *inner) {
      return std::ranges::all_of(*inner, [&](const Stmt &child) { return visit(child, times, isUpdating); });
    });
  }

private:
  static std::optional<int64_t> bounded(int64_t count) {
    return count <= kMostCounted ? std::optional(count) : std::nullopt;
  }

  static void add(std::optional<int64_t> &total, std::optional<int64_t> more) {
    total = total && more ? std::optional(*total + *more) : std::nullopt;
  }

  bool noteUpdate(const Store &store, std::optional<int64_t> times) {
    const Expr term = termOf(store);
    if (!term || mentions(term, {tally_.array}) || mentions(store.target->operands[0], {tally_.array})) return false;
    add(tally_.updates, times);
    const facts::Interval range = known_.rangeOf(term);
    const bool isSmall = times && isInteger(term->type) && range.within({0, kMostCounted});
    add(tally_.ceiling, isSmall ? std::optional(*times * static_cast<int64_t>(range.high)) : std::nullopt);
    return true;
  }

  Tally &tally_;
  const Facts &known_;
};

} // namespace

Phases::Phases(Block block, const Tally &tally)
    : reading(block.begin() + static_cast<ptrdiff_t>(tally.readsFrom), block.end()) {
  if (tally.clearing)
    std::erase_if(block[*tally.clearing].as<For>()->body,
                  [&](const Stmt &stmt) { return mentionedIn({stmt}).contains(tally.array); });
  block.resize(tally.readsFrom);
  block.erase(block.begin() + static_cast<ptrdiff_t>(tally.declaration));
  updating = std::move(block);
}

Block Phases::joinedAfter(Block declarations) {
  append(declarations, std::move(updating));
  append(declarations, std::move(reading));
  return declarations;
}

void replaceUpdates(Block &block, const Var &array, std::vector<For *> &loops,
                    const std::function<Block(const Store &)> &replacement) {
  Block result;
  for (Stmt &stmt : block) {
    if (const auto *store = stmt.as<Store>(); store && store->target->variable == array) {
      append(result, replacement(*store));
      continue;
    }
    if (stmt.as<For>()) loops.push_back(stmt.as<For>());
    for (Block *inner : blocksOf(stmt)) replaceUpdates(*inner, array, loops, replacement);
    if (stmt.as<For>()) loops.pop_back();
    result.push_back(std::move(stmt));
  }
  block = std::move(result);
}

int bitsFor(int64_t ceiling) { return std::max(static_cast<int>(std::bit_width<uint64_t>(ceiling)), 1); }

Expr termOf(const Store &store) {
  const std::optional<Update> update = asUpdate(store.target, store.value);
  return update && update->isPlainSum() ? update->term : nullptr;
}

bool isIndexedByData(const Block &block, const Var &array, const Facts &known) {
  VarSet counters;
  forEachStmt(block, [&](const Stmt &stmt) {
    if (const auto *loop = stmt.as<For>()) counters.insert(loop->counter);
  });
  return anyNode(block, [&](const Expr &node) {
    return node->op == Op::Load && node->variable == array && !followsFrom(counters, node->operands[0], known);
  });
}

std::optional<Tally> asTally(const Block &block, size_t declaration, const Facts &known) {
  const Var array = declaredBy(block[declaration]);
  const auto isOdd = [&](const Expr &node) { return isIrregularUse(node, array); };
  if (anyNode(block, isOdd) || array->type == Type::Bool) return std::nullopt;
  Tally tally{array, declaration, std::nullopt, declaration + 1, 0, 0, 0};
  size_t first = declaration + 1;
  while (first < block.size() && !mentionedIn({block[first]}).contains(array)) ++first;
  if (first < block.size() && clears(block[first], array, known))
    tally.clearing = first++;
  else if (array->initial.empty() || std::ranges::any_of(array->initial, &Scalar::bits))
    return std::nullopt;
  tally.readsFrom = first;
  for (size_t at = first; at < block.size(); ++at)
    if (changedIn({block[at]}).contains(array)) tally.readsFrom = at + 1;
  TallyCounter counter(tally, known);
  for (size_t at = first; at < block.size(); ++at)
    if (!counter.visit(block[at], 1, at < tally.readsFrom)) return std::nullopt;
  if (tally.ceiling && *tally.ceiling > facts::Interval::of(array->type).high) tally.ceiling.reset();
  return tally;
}

} // namespace warpsmith::rewrite
