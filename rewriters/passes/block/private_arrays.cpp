#include "rewriters/passes/block/private_arrays.h"

#include "rewriters/analyses/access.h"
#include "rewriters/core/block_code.h"
#include "rewriters/passes/block/block_shape.h"
#include "rewriters/passes/block/deferred_sums.h"
#include "rewriters/passes/block/packed_counts.h"
#include "rewriters/passes/scalar/simplify.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

void noteArray(Program &program, const Var &array, const char *how) {
  program.log.note(Rewrite::Privatize, array->name + how);
}

bool declaresArrayIndexedByData(const Block &block, size_t at, const Facts &known) {
  const Var array = block[at].as<Declare>() ? declaredBy(block[at]) : nullptr;
  return array && array->storage == Storage::Private && !array->isSeldomUsed && isIndexedByData(block, array, known);
}

/// Whether it changed the block. The facts are then out of date.
bool keepOneTally(Program &program, Block &block, const Facts &known) {
  for (size_t at = 0; at < block.size(); ++at) {
    const auto tally = declaresArrayIndexedByData(block, at, known) ? asTally(block, at, known) : std::nullopt;
    if (tally && canDefer(block, *tally, known)) {
      for (size_t next = at + 1; next < block.size(); ++next) {
        const auto other = declaresArrayIndexedByData(block, next, known) ? asTally(block, next, known) : std::nullopt;
        if (other && canDefer(block, *other, known) && pairUp(block, *tally, *other, known)) return true;
      }
      block = deferSums(block, *tally);
      noteArray(program, tally->array, " (deferred)");
      return true;
    }
    if (auto packed = tally ? packCounts(block, *tally, known) : std::nullopt) {
      block = std::move(*packed);
      noteArray(program, tally->array, " (packed)");
      return true;
    }
    for (Block *inner : blocksOf(block[at]))
      if (keepOneTally(program, *inner, known)) return true;
  }
  return false;
}

/// The code that takes the place of the array's declaration, or nothing if there is no room.
std::optional<Block> moveToShared(Program &program, Block &block, size_t declaration, const Facts &known) {
  const Var array = declaredBy(block[declaration]);
  const auto isOdd = [&](const Expr &node) { return isIrregularUse(node, array); };
  const auto isTransferred = [&](const Stmt &stmt) {
    return stmt.as<Transfer>() && mentionedIn({stmt}).contains(array);
  };
  const auto differs = [&](const Scalar &value) { return value != array->initial[0]; };
  if (anyNode(block, isOdd) || anyStmt(block, isTransferred) || std::ranges::any_of(array->initial, differs) ||
      !changedIn(block).contains(array))
    return std::nullopt;
  const auto tally = asTally(block, declaration, known);
  const int ceilingBits = tally && tally->ceiling ? bitsFor(*tally->ceiling) : 64;
  const Type type =
      ceilingBits <= 16 && sizeOf(array->type) > 1 ? (ceilingBits <= 8 ? Type::U8 : Type::U16) : array->type;
  const int threads = threadsPerBlock(program);
  const Var shared = allocateShared(program, array->name, type, array->count * threads, program.target.largestShared);
  if (!shared) return std::nullopt;

  const Var own = makeLocal("thread", Type::I32), cleared = makeLocal("at", Type::I32);
  const auto placeOf = [&](const Expr &index) {
    return load(type, shared, cast(Type::I32, index) * threads + own, sizeOf(type));
  };
  editEachStmt(block, [&](Stmt &stmt) {
    if (auto *store = stmt.as<Store>(); store && store->target->variable == array)
      *store = {placeOf(store->target->operands[0]), cast(type, store->value)};
  });
  transform(block, [&](const Expr &node) {
    return node->variable == array ? cast(array->type, placeOf(node->operands[0])) : node;
  });
  Block start{Stmt{Declare{own, known.toExpr(rankInTeams(program.nest.axes))}}};
  if (!array->initial.empty())
    start.push_back(Stmt{countedLoop(cleared, array->count,
                                     {Stmt{Store{placeOf(ir::ref(cleared)), cast(type, constant(array->initial[0]))}}},
                                     Unrolling::CompilersChoice)});
  noteArray(program, array, " (shared)");
  return start;
}

} // namespace

void keepTalliesInRegisters(Program &program) {
  while (keepOneTally(program, program.nest.body, program.facts())) simplify(program);
}

void moveArraysToSharedMemory(Program &program) {
  Program moved = program;
  if (!fixBlockShape(moved)) return;
  const Facts known = moved.facts();
  bool changed = false;
  editEachBlock(moved.nest.body, [&](Block &block) {
    for (size_t at = 0; at < block.size(); ++at) {
      if (!declaresArrayIndexedByData(block, at, known)) continue;
      const auto start = moveToShared(moved, block, at, known);
      if (!start) {
        program.log.decline(Rewrite::Privatize,
                            concat(declaredBy(block[at])->name, " is too large or too irregular for shared memory"),
                            block[at].location);
        continue;
      }
      block.insert(block.erase(block.begin() + static_cast<ptrdiff_t>(at)), start->begin(), start->end());
      changed = true;
    }
  });
  if (!changed) return;
  simplify(moved);
  program = std::move(moved);
}

} // namespace warpsmith::rewrite
