#include "rewriters/passes/nest/coalesce.h"

#include "rewriters/core/simplify_expr.h"
#include "rewriters/passes/nest/guards.h"
#include "rewriters/passes/nest/loop_to_axis.h"
#include "rewriters/passes/nest/merge_indices.h"
#include "rewriters/passes/nest/turn_block.h"
#include "support/text.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr size_t kMostAxes = 6;
constexpr int64_t kSectorBytes = 32;

/// What the node divides the axis's index by.
std::optional<Polynomial> divisorOfIndex(const Expr &node, const Axis &axis, const Facts &known) {
  const Expr divisor = divisorOf(node);
  if (!divisor || known.valueOf(node->operands[0]) != Polynomial::of(axis.index)) return std::nullopt;
  return known.residueOf(divisor);
}

/// The user's name for the remainder or the quotient, if a variable holds it.
std::string nameOfPart(const Block &body, const Facts &known, bool quotient, const Axis &axis,
                       const Polynomial &length) {
  std::string name = axis.index->name + (quotient ? "_row" : "_column");
  forEachStmt(body, [&](const Stmt &stmt) {
    const auto *declare = stmt.as<Declare>();
    if (declare && declare->value && isQuotient(declare->value) == quotient &&
        divisorOfIndex(declare->value, axis, known) == length)
      name = declare->variable->name;
  });
  return name;
}

/// The smallest uniform number that the axis's index is divided by.
std::optional<Polynomial> rowLengthOf(const Program &program, const Facts &known, const Axis &axis, bool wasFlat) {
  std::optional<Polynomial> smallest;
  int64_t least = program.plan.onSample(axis.domain.end).value_or(0);
  forEachNode(program.nest.body, [&](const Expr &node) {
    const Polynomial divisor = divisorOfIndex(node, axis, known).value_or(0);
    if (!Facts::isUniform(divisor)) return;
    // Where the launch has rows already, `x % 8` is a pattern within them.
    if (!wasFlat && divisor.asConstant()) return;
    if (const int64_t length = program.plan.onSample(divisor).value_or(0); length > 1 && length < least)
      std::tie(smallest, least) = std::pair(divisor, length);
  });
  return smallest;
}

bool recoverRows(Program &program, size_t position, bool wasFlat, LastRow lastRow) {
  const Axis flat = program.nest.axes[position];
  const Facts known = program.facts();
  const auto length = rowLengthOf(program, known, flat, wasFlat);
  if (!length) return false;

  Program split = program;
  if (!split.plan.requireNonNegative(*length - 1, "rows are not empty") ||
      !split.plan.requireNonNegative(kLongestAxis - flat.domain.end - *length, "positions fit an int"))
    return false;
  const Var column = makeLocal(nameOfPart(program.nest.body, known, false, flat, *length), Type::I32);
  const Var row = makeLocal(nameOfPart(program.nest.body, known, true, flat, *length), Type::I32);
  const Polynomial end = flat.domain.limits.size() == 1 ? flat.domain.limits.front() : flat.domain.end;
  const Polynomial whole = end.quotient(*length);
  const bool areProved = flat.domain.begin == 0 && whole * *length == end;
  const bool areWhole =
      areProved || (lastRow == LastRow::WholeIfSampled && flat.domain.begin == 0 &&
                    split.plan.require(eq(hostExpr(flat.domain.end) % hostExpr(*length), 0), "the last row is whole"));
  const Polynomial rows = areProved ? whole : solveForAxis(-*length, flat.domain.end - 1, false).value;
  split.plan.know(kLongestAxis - *length);
  split.nest.axes[position] = Axis::over(column, {.begin = 0, .end = *length, .starts = {0}, .limits = {*length}});
  split.nest.axes.insert(split.nest.axes.begin() + static_cast<ptrdiff_t>(position) + 1,
                         Axis::over(row, {.begin = 0, .end = rows, .starts = {0}, .limits = {rows}}));

  transform(split.nest.body, [&](const Expr &node) {
    return divisorOfIndex(node, flat, known) == length ? cast(node->type, ref(isQuotient(node) ? row : column)) : node;
  });
  const auto asInt = [](const Polynomial &value) { return cast(Type::I32, Facts({}, {}).toExpr(value)); };
  const Expr index = ref(flat.index);
  const Expr inside = both(ge(index, asInt(flat.domain.begin)), lt(index, asInt(flat.domain.end)));
  if (!areWhole) split.nest.body = {Stmt{If{inside, split.nest.body, {}}}};
  const Expr point = row * asInt(*length) + column;
  split.nest.body.insert(split.nest.body.begin(), Stmt{Declare{flat.index, point}});
  if (!absorbGuards(split)) return false;
  program = std::move(split);
  return true;
}

void recoverAllRows(Program &program, LastRow lastRow = LastRow::MayBeShort) {
  const bool wasFlat = program.nest.axes.size() == 1;
  for (size_t position = 0; position < program.nest.axes.size(); ++position)
    while (program.nest.axes.size() < kMostAxes && recoverRows(program, position, wasFlat, lastRow)) {
    }
}

/// What a warp pays, in sectors a thread, when it runs along the axis.
double costAsFirst(const std::vector<int64_t> &steps) {
  return std::accumulate(steps.begin(), steps.end(), 0.0, [](double sum, int64_t step) {
    return sum + static_cast<double>(std::min(step, kSectorBytes));
  });
}

double typicalStride(const std::vector<int64_t> &steps) {
  double logarithms = 0, moving = 0;
  for (const int64_t step : steps)
    if (step != 0) std::tie(logarithms, moving) = std::pair(logarithms + std::log2(step), moving + 1);
  return moving == 0 ? INFINITY : logarithms / moving;
}

bool orderAxes(Program &program) {
  struct Ranked {
    Axis axis;
    double cost, stride;
  };
  std::vector<Ranked> ranked;
  for (const Axis &axis : program.nest.axes) {
    const std::vector<int64_t> steps = stepsAlong(program, axis);
    const double stride = typicalStride(steps);
    // Stores break a tie, since a tile can put strided loads right.
    const double cost = costAsFirst(steps) + costAsFirst(stepsAlong(program, axis, true)) / 100;
    ranked.push_back({axis, std::isinf(stride) ? INFINITY : cost, stride});
  }
  const auto first = std::ranges::min_element(ranked, {}, &Ranked::cost);
  std::rotate(ranked.begin(), first, first + 1);
  std::stable_sort(ranked.begin() + 1, ranked.end(),
                   [](const Ranked &a, const Ranked &b) { return a.stride < b.stride; });
  bool moved = false;
  for (size_t i = 0; i < ranked.size(); ++i)
    moved |= std::exchange(program.nest.axes[i], ranked[i].axis).index != ranked[i].axis.index;
  return moved;
}

bool collapseWith(Program &program, size_t position, const Polynomial &length) {
  const Axis inner = program.nest.axes[position], outer = program.nest.axes[position + 1];
  Program flat = program;
  const Var index = makeLocal("at", Type::I32);
  if (!flat.plan.requireNonNegative(inner.domain.end - length, "the grid covers whole rows") ||
      !flat.plan.requireNonNegative(kLongestAxis - outer.domain.end * length, "positions fit an int"))
    return false;
  mergeIndices(flat, ref(inner.index), ref(outer.index), length, index);
  if (const VarSet left = mentionedIn(flat.nest.body); left.contains(inner.index) || left.contains(outer.index))
    return false;
  const Polynomial begin = outer.domain.begin * length, end = outer.domain.end * length;
  flat.nest.axes[position] = Axis::over(index, {.begin = begin, .end = end, .starts = {begin, 0}, .limits = {end}});
  flat.nest.axes.erase(flat.nest.axes.begin() + static_cast<ptrdiff_t>(position) + 1);
  if (!absorbGuards(flat)) return false;
  program = std::move(flat);
  return true;
}

bool collapse(Program &program, size_t position) {
  const Span rows = program.nest.axes[position].domain;
  return rows.begin == 0 && std::ranges::any_of(rows.limits, [&](const Polynomial &length) {
           return collapseWith(program, position, length);
         });
}

} // namespace

std::vector<int64_t> stepsAlong(const Program &program, const Axis &axis, bool storesOnly) {
  const Facts known = program.facts();
  VarMap<int64_t> middle;
  for (const Axis &other : program.nest.axes)
    middle[other.origin] = program.plan.onSample(other.interior.begin + other.interior.end).value_or(0) / 2;
  // A counter that starts from a thread's position moves with it.
  VarMap<Expr> secondTrips;
  forEachStmt(program.nest.body, [&](const Stmt &stmt) {
    if (const auto *loop = stmt.as<For>())
      secondTrips[loop->counter] = substitute(known.expand(loop->begin), secondTrips) + 1;
  });
  const auto indexAt = [&](const Expr &index, int64_t shift) {
    const auto value = evaluate(substitute(index, secondTrips), [&](const Expr &leaf) -> std::optional<Scalar> {
      if (leaf->op == Op::Variable && middle.contains(leaf->variable))
        return Scalar::ofInteger(leaf->type, middle.at(leaf->variable) + (leaf->variable == axis.origin ? shift : 0));
      // Data is the same for both neighbours.
      return evaluate(leaf, program.plan.sample).value_or(Scalar{leaf->type, 1});
    });
    return value ? value->bits : 0;
  };
  std::vector<int64_t> steps;
  const VarSet written = changedIn(program.nest.body);
  forEachNode(program.nest.body, [&](const Expr &node) {
    if (!isGlobalAccess(node) || (storesOnly && !written.contains(node->variable))) return;
    // Two steps, since an index such as x / 2 stands still on every other one.
    const Expr index = known.expand(node->operands[0]);
    steps.push_back((std::abs(indexAt(index, 1) - indexAt(index, -1)) * node->unit + 1) / 2);
  });
  return steps;
}

void normalizeAxes(Program &program, LastRow lastRow) {
  recoverAllRows(program, lastRow);
  orderAxes(program);
}

void coalesce(Program &program) {
  if (!program.nest.hasAxes()) {
    if (turnBlock(program)) return program.log.note(Rewrite::Coalesce, "thread swap");
    const Reason obstacle = program.nest.obstacle.value_or(Reason());
    return program.log.decline(Rewrite::Coalesce, obstacle.text, obstacle.location);
  }
  std::vector<std::string> notes;
  if (program.nest.axes.size() < kMostAxes && loopToAxis(program)) notes.emplace_back("loop to axis");
  const size_t before = program.nest.axes.size();
  recoverAllRows(program);
  const size_t recovered = program.nest.axes.size();
  if (orderAxes(program)) notes.emplace_back("axis swap");
  for (size_t position = program.nest.axes.size() - 1; position-- > 0;) collapse(program, position);
  if (recovered > before) notes.emplace_back("flat index");
  if (program.nest.axes.size() < recovered) notes.emplace_back("collapse");
  if (notes.empty())
    return program.log.decline(Rewrite::Coalesce, "no other order or shape of the axes is better coalesced");
  program.log.note(Rewrite::Coalesce, join(notes, " + "));
}

} // namespace warpsmith::rewrite
