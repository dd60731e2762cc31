#include "rewriters/passes/block/unroll.h"

#include "rewriters/passes/block/load_ahead.h"
#include "rewriters/passes/scalar/simplify.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kMostTripsWhole = 32;
constexpr int64_t kMostTripsWrittenOut = 81;
constexpr int64_t kLargestUnrolled = 6000;
constexpr int64_t kCallSize = 20;

int64_t mostTrips(const For &loop, const Facts &known) {
  if (const auto trips = tripsOf(loop)) return *trips;
  const facts::Interval range = known.rangeOf(ref(loop.counter));
  return static_cast<int64_t>(std::min<facts::Wide>(range.high - range.low + 1, INT32_MAX));
}

/// Integer variables whose every value follows from constants, tables and `counter`.
VarSet determinedBy(const Block &body, const Var &counter) {
  VarSet determined = declaredIn(body);
  forEachStmt(body, [&](const Stmt &stmt) {
    if (!stmt.as<Declare>() && declaredBy(stmt) && declaredBy(stmt) != counter) determined.erase(declaredBy(stmt));
  });
  const auto isOpen = [&](const Expr &node) {
    if (node->variable)
      return node->variable->storage != Storage::Table &&
             (isMemory(node->variable) || !determined.contains(node->variable));
    return isBuiltin(node->op) || isFloat(node->type);
  };
  for (size_t before = 0; before != determined.size();) {
    before = determined.size();
    forEachStmt(body, [&](const Stmt &stmt) {
      const Var set = stmt.as<Assign>() ? stmt.as<Assign>()->variable : stmt.as<Declare>() ? declaredBy(stmt) : nullptr;
      for (const Expr &value : set ? expressionsOf(stmt) : std::vector<Expr>())
        if (anyNode(value, isOpen)) determined.erase(set);
    });
  }
  return determined;
}

bool computesItsOffsets(const For &loop, const Block &body, const Facts &known) {
  const VarSet determined = determinedBy(body, loop.counter), changed = changedIn(loop.body);
  VarMap<Expr> values;
  forEachStmt(loop.body, [&](const Stmt &stmt) {
    if (const auto *declare = stmt.as<Declare>(); declare && declare->value) values[declare->variable] = declare->value;
  });
  VarSet visited;
  const std::function<bool(const Expr &)> isIrregular = [&](const Expr &node) {
    if (node->op == Op::Variable) {
      if (determined.contains(node->variable) && changed.contains(node->variable)) return true;
      return values.contains(node->variable) && visited.insert(node->variable).second &&
             anyNode(values.at(node->variable), isIrregular);
    }
    const bool computes = node->op == Op::Div || node->op == Op::Rem || node->op == Op::Shr || node->op == Op::And ||
                          (node->op == Op::Load && node->variable->storage == Storage::Table);
    if (!computes) return false;
    const Expr operation = known.expand(node);
    return mentions(operation, {loop.counter}) && !anyNode(operation, [&](const Expr &leaf) {
             return isBuiltin(leaf->op) || (leaf->op == Op::Variable && leaf->variable != loop.counter);
           });
  };
  return anyNode(loop.body,
                 [&](const Expr &node) { return isGlobalAccess(node) && anyNode(node->operands[0], isIrregular); });
}

/// Whether a test of constant counters alone, this loop's among them, decides if memory is read.
bool skipsTaps(const For &loop, const Facts &known, const VarSet &counters) {
  return anyStmt(loop.body, [&](const Stmt &stmt) {
    const auto *branch = stmt.as<If>();
    if (!branch || !anyNode({stmt}, isGlobalAccess)) return false;
    const Expr test = known.expand(branch->condition);
    return mentions(test, {loop.counter}) && !anyNode(test, [&](const Expr &node) {
             return isBuiltin(node->op) || isFloat(node->type) ||
                    (node->variable && !counters.contains(node->variable));
           });
  });
}

/// Gives the parts of a trip, for the variable that numbers the trips of a strip.
using Splitter = std::function<SplitTrip(const Var &)>;

/// `counter` declares the loop's counter from `step`.
Block stripOf(SplitTrip trip, const Stmt &counter, const Var &step, int length) {
  Block strip = std::move(trip.arrays);
  if (strip.empty()) trip.loads.clear();
  for (Block *part : {&trip.loads, &trip.work}) {
    if (part->empty()) continue;
    part->insert(part->begin(), counter);
    append(strip, duplicate({Stmt{countedLoop(step, length, std::move(*part))}}));
  }
  return strip;
}

For cutIntoStrips(For &loop, int length, const Facts &known, const Splitter &split) {
  const Type type = loop.counter->type;
  const Expr factor = integer(type, length);
  const bool ordered =
      integerValue(loop.begin) == 0 || known.provesNonNegative(known.valueOf(loop.end) - known.valueOf(loop.begin));
  const Expr span = (ordered ? loop.end : greatest(loop.end, loop.begin)) - loop.begin;
  const Expr strips = span / factor;
  const auto startOf = [&](const Expr &strip) { return loop.begin + strip * factor; };

  const Var strip = makeLocal(loop.counter->name + "_strip", type),
            step = makeLocal(loop.counter->name + "_step", type);
  Block body = stripOf(split(step), Stmt{Declare{loop.counter, startOf(ref(strip)) + step}}, step, length);
  For whole{strip, integer(type, 0), strips, integer(type, 1), std::move(body), Unrolling::Never};
  loop.begin = startOf(strips);
  loop.unrolling = Unrolling::Never;
  return whole;
}

/// As cutIntoStrips, for any step. The arithmetic is unsigned, so that the loop goes on from a value that its counter
/// would have had, even if that wraps.
Block cutIntoStridedStrips(For &loop, int length, const Splitter &split) {
  const Type type = loop.counter->type, plain = sizeOf(type) == 8 ? Type::U64 : Type::U32;
  const std::string &name = loop.counter->name;
  const Var strips = makeLocal(name + "_strips", plain), strip = makeLocal(name + "_strip", plain),
            step = makeLocal(name + "_step", Type::I32);
  const Expr begin = cast(plain, loop.begin), stride = cast(plain, loop.step), one = integer(plain, 1);
  const Expr trips = (cast(plain, loop.end) - begin - one) / greatest(stride, one) + one;
  const auto counterAt = [&](const Expr &trip) { return cast(type, begin + trip * stride); };
  const Stmt counter{Declare{loop.counter, counterAt(strip * length + cast(plain, ref(step)))}};
  Block code{Stmt{Declare{strips, select(lt(loop.begin, loop.end), trips / length, integer(plain, 0))}},
             Stmt{For{strip, integer(plain, 0), ref(strips), one, stripOf(split(step), counter, step, length),
                      Unrolling::Never}}};
  loop.begin = counterAt(strips * length);
  return code;
}

class Unroller {
public:
  Unroller(Program &program, const Facts &known) : program_(program), known_(known) {}

  bool changedAny = false;

  /// `fixed` holds the enclosing counters with constant bounds, which unrolling turns into constants.
  void visit(Block &block, const VarSet &fixed) {
    Block result;
    for (Stmt &stmt : block) {
      auto *loop = stmt.as<For>();
      const bool isFixed = loop && dependsOnlyOn(*loop, fixed);
      VarSet inside = fixed;
      if (isFixed) inside.insert(loop->counter);
      for (Block *inner : blocksOf(stmt)) visit(*inner, inside);
      if (loop && makesOneTripAtMost(*loop)) {
        Block trip{Stmt{Declare{loop->counter, loop->begin}}};
        append(trip, std::move(loop->body));
        stmt.node = If{lt(loop->begin, loop->end), std::move(trip), {}};
      } else if (loop && loop->unrolling == Unrolling::CompilersChoice && isStraight(loop->body)) {
        const int64_t trips = mostTrips(*loop, known_), size = unrolledSize(loop->body, known_);
        if (isFixed && !holdsBackLoads(*loop, trips, size) && trips <= kMostTripsWhole &&
            trips * size <= kLargestUnrolled) {
          loop->unrolling = Unrolling::Full;
          changedAny = true;
        } else if (suitsStrips(*loop, trips, size)) {
          result.push_back(
              Stmt{cutIntoStrips(*loop, program_.schedule.unroll, known_, splitterOf(*loop)), stmt.location});
          noteStrips();
        } else if (suitsStridedStrips(*loop, trips, size)) {
          append(result, cutIntoStridedStrips(*loop, program_.schedule.unroll, splitterOf(*loop)));
          noteStrips();
        }
      }
      result.push_back(std::move(stmt));
    }
    block = std::move(result);
  }

private:
  bool dependsOnlyOn(const For &loop, const VarSet &fixed) const {
    return std::ranges::none_of(std::array{loop.begin, loop.end, loop.step}, [&](const Expr &bound) {
      return anyNode(known_.expand(bound), [&](const Expr &node) {
        return isBuiltin(node->op) || (node->variable && !fixed.contains(node->variable));
      });
    });
  }

  static bool isStraight(const Block &body) {
    return !anyStmt(body, [](const Stmt &stmt) {
      return stmt.as<While>() || (stmt.as<For>() && stmt.as<For>()->unrolling != Unrolling::Full);
    });
  }

  /// Loads pass an atomic only if they are moved ahead of it.
  static bool onlyAccessesMemory(const For &loop, bool allowsAtomics) {
    return anyNode(loop.body, isGlobalAccess) && !anyStmt(loop.body, [&](const Stmt &stmt) {
             return stmt.as<Effect>() && !(allowsAtomics && stmt.as<Effect>()->kind == EffectKind::Atomic);
           });
  }

  Splitter splitterOf(const For &loop) const {
    return [this, &loop](const Var &step) {
      const Schedule &schedule = program_.schedule;
      return schedule.loadsAhead ? splitOffLoads(program_, known_, loop, step, schedule.unroll)
                                 : SplitTrip{.work = loop.body};
    };
  }

  /// As when a warp strides over a short row.
  bool makesOneTripAtMost(const For &loop) const {
    return !tripsOf(loop) &&
           known_.provesNonNegative(known_.valueOf(loop.begin) + known_.valueOf(loop.step) - known_.valueOf(loop.end));
  }

  bool fillsStrip(int64_t trips, int64_t size) const {
    const int factor = program_.schedule.unroll;
    program_.log.report(Finding::LoadingLoop);
    return factor > 1 && trips >= factor && size * factor <= kLargestUnrolled;
  }

  bool suitsStrips(const For &loop, int64_t trips, int64_t size) const {
    if (integerValue(loop.step) != 1 || !onlyAccessesMemory(loop, false)) return false;
    program_.log.report(Finding::LongLoop);
    return fillsStrip(trips, size);
  }

  bool suitsStridedStrips(const For &loop, int64_t trips, int64_t size) const {
    return onlyAccessesMemory(loop, true) && fillsStrip(trips, size) && program_.schedule.loadsAhead;
  }

  /// Unrolling it whole would leave its loads behind their branches and atomics.
  bool holdsBackLoads(const For &loop, int64_t trips, int64_t size) const {
    constexpr int64_t kFewestTrips = 8;
    const auto holdsBack = [](const Stmt &stmt) { return stmt.as<If>() || stmt.as<Effect>(); };
    return trips >= kFewestTrips && anyStmt(loop.body, holdsBack) && suitsStridedStrips(loop, trips, size);
  }

  void noteStrips() {
    const Schedule &schedule = program_.schedule;
    program_.log.note(Rewrite::Unroll, concat(schedule.unroll, schedule.loadsAhead ? " ahead" : ""));
    program_.nest.wantsRegisters = schedule.loadsAhead;
    changedAny = true;
  }

  Program &program_;
  const Facts &known_;
};

} // namespace

Block writtenOut(const For &loop, int64_t trips) {
  Block result;
  for (int64_t trip = 0; trip < trips; ++trip) {
    Block copy = duplicate(loop.body);
    const int64_t value = *integerValue(loop.begin) + trip * *integerValue(loop.step);
    substitute(copy, {{loop.counter, integer(loop.counter->type, value)}});
    append(result, std::move(copy));
  }
  return result;
}

For cutIntoStrips(For &loop, int length, const Facts &known) {
  return cutIntoStrips(loop, length, known, [&](const Var &) { return SplitTrip{.work = loop.body}; });
}

int64_t unrolledSize(const Block &block, const Facts &known) {
  int64_t size = 0;
  for (const Stmt &stmt : block) {
    for (const Expr &expr : expressionsOf(stmt))
      forEachNode(expr, [&](const Expr &node) {
        const bool isCostly = node->op == Op::Call || (node->op == Op::Div && isFloat(node->type));
        size += isCostly ? kCallSize : node->operands.empty() || node->op == Op::Cast ? 0 : 1;
      });
    const auto *loop = stmt.as<For>();
    const int64_t copies =
        loop && loop->unrolling == Unrolling::Full ? std::min<int64_t>(mostTrips(*loop, known), 1024) : 1;
    for (const Block *inner : blocksOf(stmt)) size += copies * unrolledSize(*inner, known);
  }
  return std::min<int64_t>(size, INT32_MAX);
}

void expandIrregularLoops(Program &program) {
  const Facts known = program.facts();
  const Block whole = program.nest.body;
  VarSet counters;
  forEachStmt(whole, [&](const Stmt &stmt) {
    if (const auto *loop = stmt.as<For>(); loop && tripsOf(*loop)) counters.insert(loop->counter);
  });
  bool expanded = false;
  editEachBlock(program.nest.body, [&](Block &block) {
    Block result;
    for (Stmt &stmt : block) {
      const auto *loop = stmt.as<For>();
      const int64_t trips =
          loop && loop->unrolling != Unrolling::Never ? tripsOf(*loop).value_or(INT32_MAX) : INT32_MAX;
      // Copies of a loop that is not counted would share nothing, and nvcc takes long over each.
      const auto isUncounted = [](const Stmt &inner) { return inner.as<While>() != nullptr; };
      const bool expands = trips <= kMostTripsWrittenOut && !anyStmt(loop->body, isUncounted) &&
                           trips * unrolledSize(loop->body, known) <= kLargestUnrolled &&
                           (computesItsOffsets(*loop, whole, known) || skipsTaps(*loop, known, counters));
      expanded |= expands;
      append(result, expands ? writtenOut(*loop, trips) : Block{std::move(stmt)});
    }
    block = std::move(result);
  });
  if (!expanded) return;
  program.log.note(Rewrite::Unroll);
  simplify(program);
  expandIrregularLoops(program);
}

void unroll(Program &program) {
  const Facts known = program.facts();
  Unroller unroller(program, known);
  // The checks for overlap need the body whole.
  Block body = program.nest.body;
  unroller.visit(body, {});
  if (!unroller.changedAny) return program.log.decline(Rewrite::Unroll, "no counted loop is small enough to unroll");
  program.nest.body = std::move(body);
  program.log.note(Rewrite::Unroll);
  simplify(program);
}

} // namespace warpsmith::rewrite
