#include "rewriters/passes/nest/whole_sums.h"

#include "rewriters/analyses/reductions.h"
#include <algorithm>
#include <cmath>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Up to here, a float holds every whole number.
constexpr double kLargestWhole = 1 << 24;

/// The integer that a float stands for, or null. No integer stands for a negative zero.
Expr asWhole(const Expr &value) {
  if (value->op == Op::Cast && !isFloat(value->operands[0]->type)) return value->operands[0];
  if (value->op != Op::Constant) return nullptr;
  const double number = value->value.asDouble();
  const bool isWhole =
      std::abs(number) <= kLargestWhole && number == std::trunc(number) && (number != 0 || !std::signbit(number));
  return isWhole ? integer(Type::I32, static_cast<int64_t>(number)) : nullptr;
}

/// The integer that the statement adds to `total`, or null.
Expr termOf(const Stmt &stmt, const Var &total) {
  const std::optional<Update> update = asUpdate(stmt);
  return update && update->place->variable == total && update->isPlainSum() ? asWhole(update->term) : nullptr;
}

/// The most that the statement can add or take away. It is infinite if the statement does anything else with `total`.
double reachOf(const Stmt &stmt, const Var &total, const Facts &known) {
  if (const Expr term = termOf(stmt, total)) {
    const facts::Interval range = known.rangeOf(term);
    return static_cast<double>(std::max(-range.low, range.high));
  }
  const bool isSet = stmt.as<Assign>() && stmt.as<Assign>()->variable == total;
  if (isSet || std::ranges::any_of(expressionsOf(stmt), [&](const Expr &expr) { return mentions(expr, {total}); }))
    return INFINITY;
  double reach = 0;
  for (const Block *inner : blocksOf(stmt))
    for (const Stmt &part : *inner) reach += reachOf(part, total, known);
  if (reach == 0 || stmt.as<If>()) return reach;
  const std::optional<int64_t> trips = stmt.as<For>() ? tripsOf(*stmt.as<For>()) : std::nullopt;
  return trips > 0 ? reach * static_cast<double>(*trips) : INFINITY;
}

/// `at` is where a float is declared. Returns whether the first statement that uses it now sums an int.
bool convert(Block &block, size_t at, const Facts &known) {
  const Declare declare = *block[at].as<Declare>();
  const Var &total = declare.variable;
  const Expr start = asWhole(declare.value);
  const auto loop = std::find_if(block.begin() + static_cast<ptrdiff_t>(at) + 1, block.end(), [&](const Stmt &stmt) {
    return mentionedIn({stmt}).contains(total) || changedIn({stmt}).contains(total);
  });
  if (!start || !integerValue(start) || loop == block.end() || !loop->as<For>() ||
      std::abs(static_cast<double>(*integerValue(start))) + reachOf(*loop, total, known) > kLargestWhole)
    return false;
  const Var whole = makeLocal(total->name + "_whole", Type::I32);
  editEachStmt(loop->as<For>()->body, [&](Stmt &stmt) {
    if (const Expr term = termOf(stmt, total)) stmt.node = Assign{whole, whole + cast(Type::I32, term)};
  });
  block[at].node = Declare{whole, cast(Type::I32, start)};
  block.insert(loop + 1, Stmt{Declare{total, cast(total->type, ref(whole))}, block[at].location});
  return true;
}

} // namespace

void sumWholeNumbersAsInts(Program &program) {
  const Facts known = program.facts();
  editEachBlock(program.nest.body, [&](Block &block) {
    for (size_t at = 0; at < block.size(); ++at) {
      const auto *declare = block[at].as<Declare>();
      if (!declare || !declare->value || !isFloat(declare->variable->type)) continue;
      if (const std::string name = declare->variable->name; convert(block, at, known))
        program.log.note(Rewrite::Separate, name + " as int");
    }
  });
}

} // namespace warpsmith::rewrite
