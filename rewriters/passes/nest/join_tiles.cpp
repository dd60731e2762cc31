#include "rewriters/passes/nest/join_tiles.h"

#include "rewriters/core/simplify_expr.h"
#include "rewriters/passes/nest/guards.h"
#include "rewriters/passes/nest/merge_indices.h"
#include "rewriters/passes/scalar/simplify.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr const char *kFitsInt = "positions fit an int";

bool joinAxes(Program &program, size_t within, size_t across) {
  const Axis place = program.nest.axes[within], tile = program.nest.axes[across];
  const auto first = place.domain.begin.asConstant(), last = place.domain.end.asConstant();
  if (!first || !last || tile.domain.end.asConstant()) return false;
  const int64_t length = *last - *first;
  const Polynomial begin = tile.domain.begin * length + *first, end = tile.domain.end * length + *first;
  Program joined = program;
  Var index = makeLocal("position", Type::I32);
  if (!joined.plan.requireNonNegative(kLongestAxis - end, kFitsInt) ||
      !mergeIndices(joined, ref(place.index), ref(tile.index), length, index))
    return false;
  index = namedAsInBody(joined, index);
  substitute(joined.nest.body,
             {{place.index, (index - *first) % length + *first}, {tile.index, (index - *first) / length}});
  joined.nest.axes[within] =
      Axis::over(index, {.begin = begin, .end = end, .starts = {begin, *first}, .limits = {end}});
  joined.nest.axes.erase(joined.nest.axes.begin() + static_cast<ptrdiff_t>(across));
  if (!absorbGuards(joined)) return false;
  program = std::move(joined);
  return true;
}

/// The test of a thread's place in its tile may lie inside one that becomes a bound only after the join.
bool gatherGuards(Block &body) {
  If *outer = body.empty() ? nullptr : body.back().as<If>();
  if (!outer || !outer->otherwise.empty() || outer->then.size() != 1) return false;
  gatherGuards(outer->then);
  If *inner = outer->then.front().as<If>();
  if (!inner || !inner->otherwise.empty()) return false;
  *outer = If{both(outer->condition, inner->condition), std::move(inner->then), {}};
  return true;
}

/// `for (i = 0; i < min(16, rest); ++i)` becomes a loop of 16 trips with a test.
void padToWholeTile(For &loop) {
  if (loop.end->op != Op::Min) return;
  Expr length = loop.end->operands[0], rest = loop.end->operands[1];
  if (!integerValue(length)) std::swap(length, rest);
  if (!integerValue(length)) return;
  loop.body = {Stmt{If{lt(loop.counter, rest), std::move(loop.body), {}}}};
  loop.end = length;
}

class LoopJoiner {
public:
  LoopJoiner(Program &program, Var counter) : program_(program), counter_(std::move(counter)) {}

  /// If it fails, it leaves the program in no useful state.
  bool run() {
    bool isFlat = false;
    editEachStmt(program_.nest.body, [&](Stmt &stmt) {
      if (auto *loop = stmt.as<For>(); loop && loop->counter == counter_) isFlat = flatten(*loop);
    });
    if (!isFlat) return false;
    simplify(program_);
    const Expr place = whole_ % length_, tile = whole_ / length_;
    const Facts known = program_.facts();
    transform(program_.nest.body, [&](const Expr &node) { return merged(node, place, tile, known); });
    simplify(program_);
    if (anyNode(program_.nest.body, [&](const Expr &node) { return same(node, place) || same(node, tile); }))
      return false;
    splitOffPadding();
    return true;
  }

private:
  /// A sum or a comparison in terms of the whole index, if it needs no more than that.
  Expr merged(const Expr &node, const Expr &place, const Expr &tile, const Facts &known) const {
    const bool isSum = (node->op == Op::Add || node->op == Op::Sub) && isInteger(node->type);
    const auto formOf = [&](const Expr &expr) {
      return isSum ? known.residueOf(expr) : slackOf(expr, known).value_or(0);
    };
    const Polynomial before = formOf(node);
    const Polynomial after = before.replaced(place, Polynomial::of(whole_) - Polynomial::of(tile) * length_);
    if (!before.hasAtom(place) || after.hasAtom(tile)) return node;
    // The user's own arithmetic is signed, and so is known not to wrap.
    Expr asWritten = transform(known.expand(node), [&](const Expr &part) {
      return same(part, place) ? ir::ref(whole_) : same(part, tile) ? integer(Type::I32, 0) : part;
    });
    if (formOf(asWritten) == after) return asWritten;
    return isSum ? cast(node->type, known.toExpr(after)) : ge(known.toExpr(after), 0);
  }

  bool flatten(For &outer) {
    const Facts known = program_.facts();
    const auto isIndex = [&](const Stmt &stmt) {
      const auto *declare = stmt.as<Declare>();
      return declare && declare->value && !known.isAssigned(declare->variable) && known.isStable(declare->value);
    };
    if (outer.body.empty() || !outer.body.back().as<For>() ||
        !std::all_of(outer.body.begin(), outer.body.end() - 1, isIndex))
      return false;
    For inner = *outer.body.back().as<For>();
    if (known.isStable(inner.end)) inner.end = known.expand(inner.end);
    padToWholeTile(inner);
    length_ = integerValue(inner.step) == 1 ? tripsOf(inner).value_or(0) : 0;
    const std::optional<Polynomial> tiles = length_ > 1 ? tilesOf(outer, known) : std::nullopt;
    if (!tiles || !program_.plan.requireNonNegative(kLongestAxis - *tiles * length_, kFitsInt)) return false;
    whole_ = makeLocal(inner.counter->name, Type::I32);
    trips_ = *tiles * length_;

    Block body{Stmt{Declare{outer.counter, outer.begin + cast(outer.step->type, whole_ / length_) * outer.step}}};
    body.insert(body.end(), outer.body.begin(), outer.body.end() - 1);
    body.push_back(Stmt{Declare{inner.counter, inner.begin + cast(inner.begin->type, whole_ % length_)}});
    append(body, std::move(inner.body));
    outer = For{whole_, integer(Type::I32, 0), boundOf(trips_), integer(Type::I32, 1), duplicate(body)};
    return true;
  }

  /// The loop's trips, if the launcher can count them and there are some.
  std::optional<Polynomial> tilesOf(const For &loop, const Facts &known) {
    const int64_t step = integerValue(loop.step).value_or(0);
    if (step < 1 || step > kLongestAxis) return std::nullopt;
    const auto span = known.assuming(program_.plan.requiring(known, kFitsInt), [&]() -> std::optional<Polynomial> {
      const Polynomial end = known.valueOf(loop.end), distance = end - known.valueOf(loop.begin);
      const bool mayWrap = !isSigned(loop.counter->type) && !known.holdsNonNegative(INT32_MAX - step - end);
      return Facts::isUniform(distance) && !mayWrap ? std::optional(distance) : std::nullopt;
    });
    if (!span || !program_.plan.requireNonNegative(*span - 1, "there is work")) return std::nullopt;
    if (span->asConstant()) return (*span->asConstant() + step - 1) / step;
    const Polynomial tiles = Polynomial::of(program_.plan.name(
        loop.counter->name + "_tiles", step == 1 ? hostExpr(*span) : hostExpr(*span + step - 1) / step));
    program_.plan.know(tiles - 1);
    return program_.plan.requireNonNegative(kLongestAxis - tiles, kFitsInt) ? std::optional(tiles) : std::nullopt;
  }

  Expr boundOf(const Polynomial &uniform) const { return cast(Type::I32, program_.facts().toExpr(uniform)); }

  void splitOffPadding() {
    const Facts known = program_.facts();
    std::optional<Polynomial> limit;
    // The trip from which the test has its later outcome, and that outcome.
    const auto turnOf = [&](const Expr &node) -> std::optional<std::pair<Polynomial, bool>> {
      const auto slack = slackOf(node, known);
      const Polynomial slope = slack ? slack->coefficientOf(ir::ref(whole_)).value_or(0) : 0;
      if (slope != 1 && slope != -1) return std::nullopt;
      const Polynomial rest = slack->replaced(ir::ref(whole_), 0);
      if (!Facts::isUniform(rest)) return std::nullopt;
      return std::pair(slope == 1 ? -rest : rest + 1, slope == 1);
    };
    forEachNode(program_.nest.body, [&](const Expr &node) {
      const auto turn = turnOf(node);
      const int64_t padding = turn ? program_.plan.onSample(trips_ - turn->first).value_or(-1) : -1;
      if (!limit && padding >= 0 && padding < length_) limit = turn->first;
    });
    if (!limit) return;
    Span filled{.begin = 0, .end = trips_, .starts = {0}, .limits = {trips_, *limit}};
    if (!program_.plan.settle(filled, whole_->name)) return;
    const auto partOf = [&](Stmt loop, bool isPadding) {
      (isPadding ? loop.as<For>()->begin : loop.as<For>()->end) = boundOf(filled.end);
      if (isPadding) loop.as<For>()->unrolling = Unrolling::Never;
      transform(loop.as<For>()->body, [&](const Expr &node) {
        const auto turn = turnOf(node);
        return turn && turn->first == *limit ? boolean(turn->second == isPadding) : node;
      });
      return duplicate({std::move(loop)}).front();
    };
    editEachBlock(program_.nest.body, [&](Block &block) {
      const auto at = std::ranges::find(block, whole_, declaredBy);
      if (at == block.end()) return;
      const Stmt loop = std::exchange(*at, partOf(*at, false));
      block.insert(at + 1, partOf(loop, true));
    });
    simplify(program_);
  }

  Program &program_;
  Var counter_, whole_;
  int64_t length_ = 0;
  Polynomial trips_;
};

} // namespace

void joinTiledAxes(Program &program) {
  if (Program guarded = program; gatherGuards(guarded.nest.body) && absorbGuards(guarded)) program = std::move(guarded);
  const size_t count = program.nest.axes.size();
  for (size_t within = 0; within < count; ++within)
    for (size_t across = 0; across < count; ++across)
      if (joinAxes(program, within, across)) return joinTiledAxes(program);
}

void joinTiledLoops(Program &program) {
  std::vector<Var> counters;
  forEachStmt(program.nest.body, [&](const Stmt &stmt) {
    if (stmt.as<For>()) counters.push_back(stmt.as<For>()->counter);
  });
  for (const Var &counter : counters)
    if (Program joined = program; LoopJoiner(joined, counter).run()) program = std::move(joined);
}

} // namespace warpsmith::rewrite
