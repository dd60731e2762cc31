#include "rewriters/passes/scalar/own_cells.h"

#include "rewriters/analyses/layout_of_cells.h"
#include "rewriters/passes/scalar/coordinates.h"

#include <algorithm>
#include <numeric>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kMostOwnCells = 128;
/// A range that still grows after so many rounds is taken to have no end.
constexpr int kRangeRounds = 4;

/// With the ranges of integers that are assigned, such as the place of the least element so far.
Facts factsWithAssignedRanges(const Program &program) {
  facts::Context context = program.context();
  for (int round = 0;; ++round) {
    Facts known(program.nest.body, context);
    bool hasGrown = false;
    forEachStmt(program.nest.body, [&](const Stmt &stmt) {
      const Var set = setBy(stmt);
      if (!set || !known.isAssigned(set) || isMemory(set) || !isInteger(set->type)) return;
      const facts::Interval any = facts::Interval::of(set->type);
      for (const Expr &value : stmt.as<Effect>() ? std::vector{ref(set)} : expressionsOf(stmt)) {
        const facts::Interval given = stmt.as<Effect>() ? any : known.rangeOf(value);
        const auto [entry, isNew] = context.axes.try_emplace(set, facts::Bounds{.range = given});
        facts::Interval &range = entry->second.range;
        // The first round only guesses, from each variable's first value.
        if (!isNew && (round == 0 || given.within(range))) continue;
        range = round < kRangeRounds ? hull(range, given) : any;
        hasGrown = true;
      }
    });
    if (!hasGrown) return known;
  }
}

/// Each access is at `own + first + spacing * i`, where `own` is the thread's and `i` is below `count`.
struct OwnCells {
  Polynomial own;
  int64_t first, spacing, count;
  Type type;
};

std::optional<OwnCells> ownCellsOf(const Var &array, const Block &body, const VarMap<facts::Interval> &coordinates,
                                   const Facts &known) {
  std::vector<Expr> accesses;
  forEachNode(body, [&](const Expr &node) {
    if (node->variable == array) accesses.push_back(node);
  });
  const auto isAtomic = [&](const Stmt &stmt) {
    return stmt.as<Effect>() && targetOf(stmt) && targetOf(stmt)->variable == array;
  };
  const Type type = accesses.front()->type;
  const auto isElement = [&](const Expr &node) { return node->op == Op::Load && node->type == type; };
  if (!std::ranges::all_of(accesses, isElement) || anyStmt(body, isAtomic)) return std::nullopt;

  const Polynomial sample = sharedOffsetOf(accesses.front(), known);
  Polynomial own;
  for (const auto &[coordinate, range] : coordinates)
    own = own + Polynomial::of(coordinate) * sample.coefficientOf(ref(coordinate)).value_or(0).constantTerm();
  const std::optional<CellLayout> layout = CellLayout::of(own, coordinates);
  if (!layout || !layout->repeated.empty()) return std::nullopt;

  const int64_t anchor = sample.constantTerm();
  facts::Interval reach = known.rangeOf(sample - own);
  int64_t spacing = 0;
  for (const Expr &access : accesses) {
    const Polynomial rest = sharedOffsetOf(access, known) - own;
    reach = hull(reach, known.rangeOf(rest));
    spacing = std::gcd(spacing, (rest - anchor).content());
  }
  const facts::Wide width = reach.high - reach.low;
  const bool isRow = width < own.content(), isColumn = spacing == 0 || spacing > layout->span();
  spacing = std::max<int64_t>(spacing, 1);
  if ((!isRow && !isColumn) || width / spacing >= kMostOwnCells) return std::nullopt;
  return OwnCells{own, static_cast<int64_t>(reach.low), spacing, static_cast<int64_t>(width / spacing + 1), type};
}

bool makeOwn(Program &program, const Var &array, const VarMap<facts::Interval> &coordinates) {
  Block &body = program.nest.body;
  const Facts known = factsWithAssignedRanges(program);
  const std::optional<OwnCells> cells = ownCellsOf(array, body, coordinates, known);
  if (!cells) return false;
  const Var own =
      makeVariable({.name = array->name, .type = cells->type, .storage = Storage::Private, .count = cells->count});
  transform(body, [&](const Expr &node) {
    if (node->variable != array) return node;
    const Polynomial index = (sharedOffsetOf(node, known) - cells->own - cells->first).quotient(cells->spacing);
    return load(node->type, own, known.toExpr(index), sizeOf(node->type));
  });
  body.insert(body.begin(), Stmt{Declare{own, nullptr}});
  return true;
}

} // namespace

void keepOwnCells(Program &program) {
  if (!anyNode(program.nest.body, isSharedAccess)) return;
  Program own = program;
  const VarMap<facts::Interval> coordinates = nameCoordinates(own);
  bool isChanged = false;
  for (const Var &array : mentionedIn(own.nest.body)) {
    // The index of one array may have been the last use of another.
    if (array->storage != Storage::Shared || !mentionedIn(own.nest.body).contains(array) ||
        !makeOwn(own, array, coordinates))
      continue;
    own.log.note(Rewrite::Unstage, array->name + " to registers");
    isChanged = true;
  }
  if (!isChanged) return;
  restoreCoordinates(own);
  program = std::move(own);
}

} // namespace warpsmith::rewrite
