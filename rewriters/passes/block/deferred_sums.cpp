#include "rewriters/passes/block/deferred_sums.h"

#include "analysis/structure/arithmetic.h"
#include "rewriters/core/block_code.h"

#include <algorithm>

namespace warpsmith::rewrite {

using namespace ir;

namespace {

constexpr int64_t kMostKeptTerms = 81;
constexpr int64_t kMostDeferredReads = 2;

/// Comparing, choosing and adding all take the integer pipe. A product with 1 or 0 takes another, and a shift makes
/// that factor in a way that the compiler does not turn back into a choice.
Stmt addIfEqual(const Var &sum, const Expr &term, const Expr &one, const Expr &other) {
  const auto add = [&](const Expr &value) { return Stmt{Assign{sum, sum + value}}; };
  if (isFloat(sum->type) || sizeOf(sum->type) > 4) return {If{eq(one, other), {add(term)}, {}}};
  const Expr distance = cast(Type::U32, one) - cast(Type::U32, other);
  const Expr factor = call(Type::U32, "__funnelshift_rc", {integer(Type::U32, 1), integer(Type::U32, 0), distance});
  return add(cast(sum->type, factor) * term);
}

} // namespace

/// Terms are added in their first order, so floats keep their bits.
Block deferSums(const Block &block, const Tally &tally) {
  Phases phases(block, tally);
  const Var &array = tally.array;
  const int64_t count = *tally.updates;
  const Type sumType = structure::promoted(array->type);
  const auto kept = [&](const char *suffix, Type type, int64_t initial) {
    return makeVariable({.name = array->name + suffix,
                         .type = type,
                         .storage = Storage::Private,
                         .count = count,
                         .initial = std::vector(count, Scalar{type, initial})});
  };
  const Var indices = kept("_indices", Type::I32, -1), terms = kept("_terms", array->type, 0);
  const auto at = [](const Var &values, const Expr &slot) {
    return load(values->type, values, slot, sizeOf(values->type));
  };

  std::vector<For *> loops;

  replaceUpdates(phases.updating, array, loops, [&](const Store &update) -> Block {
    Expr slot = asInt(0);
    for (For *loop : loops) {
      loop->unrolling = Unrolling::Full;
      const Expr trip = (loop->counter - loop->begin) / loop->step;
      slot = slot * *tripsOf(*loop) + cast(Type::I32, trip);
    }
    return {Stmt{Store{at(indices, slot), cast(Type::I32, update.target->operands[0])}},
            Stmt{Store{at(terms, slot), cast(array->type, termOf(update))}}};
  });
  editEachBlock(phases.reading, [&](Block &reading) {
    Block result;
    for (Stmt &stmt : reading) {
      for (Expr *expr : expressionsOf(stmt)) {
        *expr = transform(*expr, [&](const Expr &node) {
          if (node->variable != array) return node;
          const Var sum = makeLocal(array->name + "_sum", sumType), slot = makeLocal("update", Type::I32);
          const Stmt add = addIfEqual(sum, cast(sumType, at(terms, ir::ref(slot))), at(indices, ir::ref(slot)),
                                      cast(Type::I32, node->operands[0]));
          append(result, {Stmt{Declare{sum, constant({sumType, 0})}}, Stmt{countedLoop(slot, count, {add})}});
          // The mask changes nothing, but tells later passes how small the sum is.
          const Expr mask = tally.ceiling ? integer(sumType, (int64_t{1} << bitsFor(*tally.ceiling)) - 1) : nullptr;
          return cast(array->type, mask ? sum & mask : ir::ref(sum));
        });
      }
      result.push_back(std::move(stmt));
    }
    reading = std::move(result);
  });
  return phases.joinedAfter({Stmt{Declare{indices, nullptr}}, Stmt{Declare{terms, nullptr}}});
}

/// A deferred read is worked out ahead of its statement, even if that would not have made it.
bool canDefer(const Block &block, const Tally &tally, const Facts &known) {
  int updateSites = 0;
  forEachStmt(block, [&](const Stmt &stmt) {
    updateSites += stmt.as<Store>() && targetOf(stmt)->variable == tally.array ? 1 : 0;
  });
  const Block reading(block.begin() + static_cast<ptrdiff_t>(tally.readsFrom), block.end());
  const bool hasRiskyIndex = anyNode(reading, [&](const Expr &node) {
    return node->variable == tally.array && node->operands[0]->op != Op::Variable &&
           !integerValue(known.expand(node->operands[0]));
  });
  return updateSites == (tally.clearing ? 2 : 1) && !hasRiskyIndex && tally.updates && *tally.updates > 0 &&
         *tally.updates <= kMostKeptTerms && tally.reads && *tally.reads <= kMostDeferredReads;
}

bool pairUp(Block &block, const Tally &low, const Tally &high, const Facts &known) {
  const auto isHalf = [](const Tally &tally) {
    return tally.ceiling && *tally.ceiling <= 0xffff && tally.reads == 1 && !tally.clearing;
  };
  if (!isHalf(low) || !isHalf(high) || low.readsFrom != high.readsFrom || low.array->count != high.array->count)
    return false;
  Variable both = *low.array;
  both.name += "_" + high.array->name;
  both.type = Type::U32;
  both.alignment = 0;
  both.initial.assign(both.count, Scalar{Type::U32, 0});
  const Var pair = makeVariable(std::move(both));
  const auto at = [&](const Expr &access) { return load(Type::U32, pair, access->operands[0], 4); };
  bool paired = false;
  editEachBlock(block, [&](Block &inner) {
    const auto updateOf = [&](const Var &array) {
      return std::ranges::find_if(
          inner, [&](const Stmt &stmt) { return stmt.as<Store>() && targetOf(stmt)->variable == array; });
    };
    const auto first = updateOf(low.array), second = updateOf(high.array);
    if (first >= second || second == inner.end()) return;
    const Store a = *first->as<Store>(), b = *second->as<Store>();

    if (!same(a.target->operands[0], b.target->operands[0]) || !known.isStable(a.target->operands[0])) return;
    const Var term = makeLocal(low.array->name + "_term", Type::U32);
    const Expr terms = term + (cast(Type::U32, termOf(b)) << 16);
    first->node = Declare{term, cast(Type::U32, termOf(a))};
    second->node = Store{at(b.target), at(b.target) + terms};
    paired = true;
  });
  if (!paired) return false;
  block[low.declaration].node = Declare{pair, nullptr};
  transform(block, [&](const Expr &node) {
    if (node->variable != low.array && node->variable != high.array) return node;
    const bool isLow = node->variable == low.array;
    return cast(node->type, binary(isLow ? Op::And : Op::Shr, at(node), integer(Type::U32, isLow ? 0xffff : 16)));
  });
  return true;
}

} // namespace warpsmith::rewrite
