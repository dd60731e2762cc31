#include "rewriters/passes/block/separate.h"

#include "support/text.h"

#include "rewriters/analyses/reductions.h"
#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// An update of an integer whose terms over so many trips may be combined with each other first.
std::optional<Update> asSeparable(const Stmt &stmt, int64_t trips, const Facts &known) {
  const std::optional<Update> update = asUpdate(stmt);
  if (!update || update->form != Update::Form::Plain || !isInteger(update->type)) return std::nullopt;
  const Type type = update->place->type;
  const facts::Interval range = known.rangeOf(update->term);
  // A row's sum alone could overflow where the running total does not.
  const bool isSafeSum = update->op == Op::Add && update->type == type &&
                         (!isSigned(type) || (range * facts::Interval{0, trips}).fits(type));
  const bool isSafeExtreme = (update->op == Op::Min || update->op == Op::Max) && range.fits(type) &&
                             facts::Interval::of(type).fits(update->type);
  return isSafeSum || isSafeExtreme ? update : std::nullopt;
}

/// The type of a total's partial result, or nothing if it gets none.
using PartialType = std::function<std::optional<Type>(const Var &total, const Update &update)>;

/// Replaces the loop along a row by: start the partial results, the loop, fold them into the totals.
Block separateRow(Stmt row, const PartialType &typeFor, const Facts &known, std::vector<std::string> &names) {
  For &loop = *row.as<For>();
  Block before, after;
  for (Stmt &stmt : loop.body) {
    auto *assign = stmt.as<Assign>();
    if (!assign || !isOnlyUpdated(loop.body, assign->variable)) continue;
    const auto update = asSeparable(stmt, *tripsOf(loop), known);
    const auto type = update ? typeFor(assign->variable, *update) : std::nullopt;
    if (!type) continue;
    const Var total = assign->variable, partial = makeLocal(total->name + "_row", *type);
    const auto fold = [&](const Var &into, const Expr &term) {
      const Type wide = into->type == total->type ? update->term->type : into->type;
      return Assign{into, cast(into->type, binary(update->op, cast(wide, ref(into)), cast(wide, term)))};
    };
    const facts::Interval range = known.rangeOf(update->term);
    const facts::Wide neutral = update->op == Op::Add ? 0 : update->op == Op::Min ? range.high : range.low;
    before.push_back(Stmt{Declare{partial, integer(*type, static_cast<int64_t>(neutral))}, stmt.location});
    after.push_back(Stmt{fold(total, ref(partial)), stmt.location});
    *assign = fold(partial, update->term);
    names.push_back(total->name);
  }
  before.push_back(std::move(row));
  append(before, std::move(after));
  return before;
}

bool isUnrolled(const Stmt &stmt) {
  const auto *loop = stmt.as<For>();
  return loop && loop->unrolling == Unrolling::Full && tripsOf(*loop);
}

} // namespace

void separateReductions(Program &program) {
  const Facts known = program.facts();
  std::vector<std::string> names;
  editEachStmt(program.nest.body, [&](Stmt &window) {
    if (!isUnrolled(window)) return;
    Block &rows = window.as<For>()->body;
    const VarSet local = declaredIn(rows);
    const auto asTotal = [&](const Var &total, const Update &) {
      return local.contains(total) ? std::nullopt : std::optional(total->type);
    };
    Block result;
    for (Stmt &stmt : rows)
      append(result, isUnrolled(stmt) ? separateRow(std::move(stmt), asTotal, known, names) : Block{std::move(stmt)});
    rows = std::move(result);
  });
  if (names.empty())
    return program.log.decline(Rewrite::Separate, "no integer sum, minimum or maximum runs over an unrolled window");
  program.log.note(Rewrite::Separate, join(names, " "));
}

void narrowTotals(Program &program) {
  constexpr int64_t kFewestTrips = 4;
  const Facts known = program.facts();
  std::vector<std::string> names;
  editEachBlock(program.nest.body, [&](Block &block) {
    Block result;
    for (Stmt &stmt : block) {
      const int64_t trips = isUnrolled(stmt) ? *tripsOf(*stmt.as<For>()) : 0;
      if (trips < kFewestTrips) {
        result.push_back(std::move(stmt));
        continue;
      }
      const VarSet local = declaredIn({stmt});
      const auto narrow = [&](const Var &total, const Update &update) {
        const facts::Interval reach = known.rangeOf(update.term) * facts::Interval{1, update.op == Op::Add ? trips : 1};
        const bool fits = sizeOf(total->type) == 8 && !local.contains(total) && reach.fits(Type::U32);
        return fits ? std::optional(Type::U32) : std::nullopt;
      };
      append(result, separateRow(std::move(stmt), narrow, known, names));
    }
    block = std::move(result);
  });
  if (!names.empty()) program.log.note(Rewrite::Strength, "32-bit partial results");
}

} // namespace warpsmith::rewrite
