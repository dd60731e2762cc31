// Level n is the field after n steps. The original keeps the odd levels in the target and the even ones in the source,
// so outside the box a level equals the one two before it, and level -1 is what the target holds there.
#include "rewriters/program/march_kernel.h"

#include "analysis/structure/dead_code.h"
#include "rewriters/analyses/access.h"
#include "rewriters/core/block_code.h"
#include "rewriters/program/int_expr.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Reads of other buffers that wait in registers for the later steps.
constexpr size_t kMostCarried = 3;
/// Trips that are unrolled, so that most values move along the window by a change of name. It is even.
constexpr int kTripsAtOnce = 4;

/// With room for the neighbours of the first and the last point, which must not lie in the copy that is being written.
int elementsExchanged(const Stencil &stencil, const March &march) {
  return (march.steps * pointsInTile(march, 1) + stencil.sides[1].halo()) * pointsInTile(march, 0) +
         stencil.sides[0].halo();
}

Expr within(const Int &value, const Int &begin, const Int &end) {
  return both(ge(value.expr, begin.expr), lt(value.expr, end.expr));
}
Int smaller(const Int &a, const Int &b) { return least(a.expr, b.expr); }
Int clamped(const Int &value, const Int &first, const Int &last) {
  return smaller(greatest(value.expr, first.expr), last);
}
Expr elementOf(const Var &array, Type type, const Int &index) { return load(type, array, index.expr, sizeOf(type)); }
Expr elementOf(const Var &array, const Int &index) { return elementOf(array, array->type, index); }
Stmt stored(const Expr &place, const Expr &value) { return {Store{place, value}}; }

Stmt unrolled(const char *name, int begin, int end, const std::function<Block(const Int &)> &body) {
  const Var counter = makeLocal(name, Type::I32);
  return {For{counter, asInt(begin), asInt(end), asInt(1), body(counter), Unrolling::Full}};
}

/// Whether code that computes floats can run on any values, at any point, given that it may read the `known` arrays.
/// Choosing its result afterwards is then cheaper than a branch.
bool isHarmless(Block point, const VarSet &known) {
  transform(point, [&](const Expr &node) {
    return node->op == Op::Load && isFloat(node->type) && known.contains(node->variable) ? constant(Scalar{node->type})
                                                                                         : node;
  });
  const auto isRisky = [](const Expr &node) {
    const bool movesIndex = (node->op == Op::Add || node->op == Op::Sub) && integerValue(node->operands[1]);
    // A float division is many times slower on zeros.
    return node->op == Op::Load || node->op == Op::Div ||
           (isInteger(node->type) && !node->operands.empty() && !movesIndex);
  };
  return !anyNode(point, isRisky) &&
         !anyStmt(point, [](const Stmt &stmt) { return stmt.as<For>() || stmt.as<While>(); });
}

class Marcher {
public:
  Marcher(Program &work, const Stencil &stencil, const March &march)
      : work_(work), stencil_(stencil), march_(march), point_(duplicate(stencil.body)) {
    int farthest = -stencil.sides[2].before;
    for (const auto &[tap, variable] : stencil.taps)
      if (tap[0] != 0 || tap[1] != 0) farthest = std::max(farthest, tap[2]);
    exchanged_ = farthest;
    lag_ = std::max({stencil.sides[2].after, exchanged_ + 1, 1});
    oldest_ = -std::max(stencil.sides[2].before, stencil.hull ? lag_ : 0);
  }

  Block generate(const Var &depth) {
    locate(depth);
    markComputedPoints();
    declareStorage();
    carryOtherReads();
    structure::removeDeadCode(point_, {stencil_.result});
    Block trip = advance();
    append(trip, fetch());
    trip.push_back(barrier());
    trip.push_back(unrolled("level", 1, march_.steps + 1, [&](const Int &level) { return step(level); }));
    trip.push_back(storeResults());
    // The first trip only fetches.
    const Int begin = first_ - (march_.steps * stencil_.sides[2].before + 1), end = last_ + march_.steps * lag_;
    const Var start = makeLocal("group", Type::I32);
    trip.insert(trip.begin(), Stmt{Declare{front_, (Int(start) + turn_).expr}});
    const Block trips{Stmt{countedLoop(turn_, kTripsAtOnce, std::move(trip))}};
    code_.push_back(Stmt{For{start, begin.expr, end.expr, asInt(kTripsAtOnce), trips, Unrolling::Never}});
    return code_;
  }

private:
  /// A side's bounds and stride, and the thread's first point on it.
  struct Range {
    Int begin = 0, end = 0, stride = 0, own = 0;
  };

  /// A read of another buffer, and its values on the planes that the steps are at.
  struct Carried {
    Expr read;
    Var values;
  };

  Int named(const std::string &name, const Int &value) {
    if (value.expr->operands.empty()) return value;
    const Var variable = makeLocal(name, Type::I32);
    code_.push_back(Stmt{Declare{variable, value.expr}});
    return variable;
  }

  Int uniform(const std::string &name, const Polynomial &value) { return named(name, enter(work_, {}).toExpr(value)); }

  Var zeroed(const std::string &name, Type type, int64_t count) {
    Var array = makeVariable({.name = name,
                              .type = type,
                              .storage = Storage::Private,
                              .count = count,
                              .initial = std::vector(static_cast<size_t>(count), Scalar{type})});
    code_.push_back(Stmt{Declare{array, nullptr}});
    return array;
  }

  Stmt eachRow(const std::function<Block(const Int &)> &body) const { return unrolled("row", 0, march_.rows, body); }
  Int inTile(size_t side) const {
    const Int thread = builtin(Op::ThreadIdx, static_cast<int>(side));
    return side == 1 ? thread * march_.rows : stencil_.isFlat() ? Int(0) : thread;
  }
  Expr isInBox(size_t side, const Int &index) const { return within(index, box_.at(side).begin, box_.at(side).end); }

  /// The nearest index that a step reads.
  Int nearestRead(size_t side, const Int &index) const {
    if (side == 0 && stencil_.isFlat()) return 0;
    const Stencil::Side &own = stencil_.sides.at(side);
    return clamped(index, box_.at(side).begin - own.beyondBegin, box_.at(side).end + (own.beyondEnd - 1));
  }

  void locate(const Var &depth) {
    for (size_t side = 0; side < box_.size(); ++side) {
      const Stencil::Side &own = stencil_.sides.at(side);
      const std::string &name = own.index->name;
      Range &range = box_.at(side);
      range = {uniform(name + "_begin", own.begin), uniform(name + "_end", own.end),
               uniform(name + "_stride", own.stride)};
      const Int block = builtin(Op::BlockIdx, static_cast<int>(side));
      if (side == 2) {
        first_ = named(name + "_first", range.begin + block * ir::ref(depth));
        last_ = named(name + "_last", first_ + smaller(range.end - first_, ir::ref(depth)));
      } else if (side == 1 || !stencil_.isFlat()) {
        const Int start = range.begin + block * pointsOwned(stencil_, march_, side) - march_.steps * own.before;
        range.own = named(name + "0", start + inTile(side));
      }
    }
    if (stencil_.hull) hull_ = {uniform("lowest", stencil_.hull->first), uniform("highest", stencil_.hull->second)};
    const Int lane = named("lane_read", nearestRead(0, box_[0].own));
    const Int start = named("start", uniform("base", stencil_.base) + lane * box_[0].stride);
    columns_ = zeroed("column", Type::I32, march_.rows);
    code_.push_back(eachRow([&](const Int &row) {
      return Block{stored(elementOf(columns_, row), (start + nearestRead(1, box_[1].own + row) * box_[1].stride).expr)};
    }));
  }

  /// A bit for each of the thread's rows. At level 0 it marks the box, and at the last the points that the block owns.
  void markComputedPoints() {
    computed_ = zeroed("computed", Type::I32, march_.steps + 1);
    code_.push_back(unrolled("level", 0, march_.steps + 1, [&](const Int &level) {
      return Block{eachRow([&](const Int &row) {
        Expr isComputed;
        for (size_t side = stencil_.isFlat() ? 1 : 0; side < 2; ++side) {
          const Stencil::Side &own = stencil_.sides.at(side);
          const Int step = side == 1 ? row : 0;
          const Expr test =
              both(isInBox(side, box_.at(side).own + step),
                   within(inTile(side) + step, level * own.before, pointsInTile(march_, side) - level * own.after));
          isComputed = isComputed ? both(isComputed, test) : test;
        }
        const Expr mask = elementOf(computed_, level);
        return Block{Stmt{If{isComputed, {stored(mask, mask | (asInt(1) << row.expr))}, {}}}};
      })};
    }));
  }

  int windowRows() const { return march_.rows + stencil_.sides[1].halo(); }
  int windowLanes() const { return 1 + stencil_.sides[0].halo(); }
  int windowPlanes() const { return lag_ - oldest_ + 1; }

  /// The compiler keeps only the cells of the window that taps read.
  void declareStorage() {
    window_ =
        zeroed("window", stencil_.type, int64_t{march_.steps + 2} * windowPlanes() * windowRows() * windowLanes());
    ahead_ = zeroed("ahead", stencil_.type, march_.rows);
    if (stencil_.hull) fixed_ = zeroed("fixed", stencil_.type, march_.rows);
    tile_ = makeVariable(
        {.name = "tile",
         .type = stencil_.type,
         .storage = Storage::Shared,
         .count = dynamicSharedBytesOf(stencil_, march_) > 0 ? 0 : 2 * elementsExchanged(stencil_, march_)});
    place_ = named("place", (inTile(1) + stencil_.sides[1].before) * pointsInTile(march_, 0) + inTile(0) +
                                stencil_.sides[0].before);
  }

  /// `plane` counts from the one that the next level is at, so that the newest is `lag_`.
  Expr cell(const Int &level, const Int &plane, const Int &row, const Int &lane = 0) const {
    const Int slice = (level + 1) * windowPlanes() + plane - oldest_;
    return elementOf(window_, (slice * windowRows() + row + stencil_.sides[1].before) * windowLanes() + lane +
                                  stencil_.sides[0].before);
  }

  Expr inShared(const Int &level, const Int &row, const Int &lane = 0) const {
    return elementOf(tile_, place_ + Int(turn_ & 1) * elementsExchanged(stencil_, march_) +
                                (level * pointsInTile(march_, 1) + row) * pointsInTile(march_, 0) + lane);
  }

  Stmt eachCell(const std::function<Stmt(const Int &, const Int &)> &body) const {
    const Stencil::Side &lanes = stencil_.sides[0], &rows = stencil_.sides[1];
    return unrolled("row", -rows.before, march_.rows + rows.after, [&](const Int &row) {
      if (lanes.halo() == 0) return Block{body(row, 0)};
      return Block{
          unrolled("lane", -lanes.before, lanes.after + 1, [&](const Int &lane) { return Block{body(row, lane)}; })};
    });
  }

  int carriedPlanes() const { return (march_.steps - 1) * lag_ + 2; }

  /// A read that every point makes can be made early, at the nearest point of the box.
  void carryOtherReads() {
    const Facts known(point_, {});
    VarSet taps, indices;
    for (const auto &[tap, variable] : stencil_.taps) taps.insert(variable);
    for (const Stencil::Side &side : stencil_.sides) indices.insert(side.index);
    const std::function<Expr(const Expr &)> carry = [&](const Expr &node) {
      if (isGlobalAccess(node)) {
        const Expr read = known.expand(node), &index = read->operands[0];
        if (!known.isStable(index) || mentions(index, taps) || !mentions(index, indices)) return node;
        auto found = std::ranges::find_if(carried_, [&](const Carried &other) { return same(other.read, read); });
        if (found == carried_.end() && carried_.size() == kMostCarried) return node;
        if (found == carried_.end())
          found = carried_.insert(found, {read, zeroed(node->variable->name + "_planes", node->type,
                                                       int64_t{carriedPlanes()} * march_.rows)});
        return elementOf(found->values, (Int(march_.steps) - level_) * (lag_ * march_.rows) + row_);
      }
      std::vector<Expr> operands = node->operands;
      for (size_t i = 0; i < operands.size() && (i == 0 || !isLazy(node)); ++i) operands[i] = carry(operands[i]);
      return operands.empty() ? node : withOperands(node, std::move(operands));
    };
    for (Stmt &stmt : point_)
      for (Expr *slot : expressionsOf(stmt))
        if (!stmt.as<For>() && !stmt.as<While>()) *slot = carry(*slot);
  }

  /// Moves every level on by a plane, and shows the other threads the plane whose neighbours are needed next.
  Block advance() const {
    Block code{unrolled("level", 0, march_.steps, [&](const Int &level) {
      return Block{
          unrolled("plane", oldest_, lag_,
                   [&](const Int &plane) {
                     return Block{eachCell([&](const Int &row, const Int &lane) {
                       return stored(cell(level, plane, row, lane), cell(level, plane + 1, row, lane));
                     })};
                   }),
          eachRow([&](const Int &row) { return Block{stored(inShared(level, row), cell(level, exchanged_, row))}; })};
    })};
    for (const Carried &carried : carried_)
      code.push_back(unrolled("at", 0, (carriedPlanes() - 1) * march_.rows, [&](const Int &at) {
        return Block{stored(elementOf(carried.values, at), elementOf(carried.values, at + march_.rows))};
      }));
    return code;
  }

  /// Starts the loads that the next trip uses.
  Block fetch() const {
    const Var plane = makeLocal("plane_read", Type::I32), trailing = makeLocal("plane_fixed", Type::I32);
    const Int next = Int(front_) + 1, lastNeeded = last_ + (march_.steps * stencil_.sides[2].after - 1);
    const auto read = [&](const Var &buffer, const Int &row, const Int &at) {
      const Int element = Int(elementOf(columns_, row)) + at * box_[2].stride;
      // The corners around the box need not exist.
      return elementOf(buffer, stencil_.type, stencil_.hull ? clamped(element, hull_.first, hull_.second) : element);
    };
    Block code{Stmt{Declare{plane, nearestRead(2, smaller(next, lastNeeded)).expr}}};
    code.push_back(eachRow([&](const Int &row) {
      Block each{stored(cell(0, lag_, row), elementOf(ahead_, row)),
                 stored(elementOf(ahead_, row), read(stencil_.source, row, plane))};
      if (stencil_.hull) each.push_back(stored(cell(-1, -lag_, row), elementOf(fixed_, row)));
      for (const Carried &carried : carried_)
        each.push_back(stored(elementOf(carried.values, row + (carriedPlanes() - 1) * march_.rows),
                              substitute(carried.read, nearestPoint({box_[0].own, box_[1].own + row, next - lag_}))));
      return each;
    }));
    if (!stencil_.hull) return code;
    const Var inside = makeLocal("inside", Type::I32);
    // A branch around these would make the thread wait for its other loads.
    const Stmt reads = eachRow([&](const Int &row) {
      const Stmt keep = stored(elementOf(fixed_, row), read(stencil_.target, row, trailing));
      return Block{Stmt{If{negate(isSet(ir::ref(inside), row)), {keep}, {}}}};
    });
    append(code, {Stmt{Declare{trailing, nearestRead(2, next - lag_).expr}},
                  Stmt{Declare{inside, select(isInBox(2, trailing), elementOf(computed_, 0), asInt(0))}}, reads});
    return code;
  }

  VarMap<Expr> nearestPoint(const std::array<Int, 3> &point) const {
    VarMap<Expr> indices;
    for (size_t side = 0; side < point.size(); ++side)
      indices[stencil_.sides.at(side).index] = clamped(point.at(side), box_.at(side).begin, box_.at(side).end - 1).expr;
    return indices;
  }

  static Expr isSet(const Expr &mask, const Int &row) { return ne(mask & (asInt(1) << row.expr), 0); }

  /// The rows that a level computes on a plane: those whose inputs are right and that a later level needs.
  Expr rowsComputed(const Int &level, const Int &plane) const {
    const Int later = Int(march_.steps) - level;
    const Expr isNeeded =
        within(plane, first_ - later * stencil_.sides[2].before, last_ + later * stencil_.sides[2].after);
    return select(both(isNeeded, isInBox(2, plane)), elementOf(computed_, level), asInt(0));
  }

  Block step(const Int &level) const {
    const auto &[lanes, rows, planes] = stencil_.sides;
    const Var active = makeLocal("active", Type::I32);
    VarSet carried;
    for (const Carried &read : carried_) carried.insert(read.values);
    Block code{eachCell([&](const Int &row, const Int &lane) {
                 Expr isOwn = within(row, 0, march_.rows);
                 if (lanes.halo() > 0) isOwn = both(isOwn, eq(lane.expr, 0));
                 const Stmt take = stored(cell(level - 1, exchanged_, row, lane), inShared(level - 1, row, lane));
                 return Stmt{If{negate(isOwn), {take}, {}}};
               }),
               Stmt{Declare{planes.index, (Int(front_) - level * lag_).expr}},
               Stmt{Declare{active, rowsComputed(level, planes.index)}}};
    code.push_back(eachRow([&](const Int &row) {
      VarMap<Expr> values{{level_, level.expr},
                          {row_, row.expr},
                          {lanes.index, box_[0].own.expr},
                          {rows.index, (box_[1].own + row).expr}};
      for (const auto &[tap, variable] : stencil_.taps)
        values[variable] = cell(level - 1, tap[2], row + tap[1], tap[0]);
      Block point = point_;
      substitute(point, values);
      const Expr isActive = isSet(ir::ref(active), row), result = ir::ref(stencil_.result);
      const Expr otherwise = stencil_.hull ? cell(level - 2, -lag_, row) : constant(Scalar{stencil_.type});
      if (!isFloat(stencil_.type) || !isHarmless(point_, carried))
        return Block{Stmt{Declare{stencil_.result, otherwise}}, Stmt{If{isActive, std::move(point), {}}},
                     stored(cell(level, lag_, row), result)};
      point.insert(point.begin(), Stmt{Declare{stencil_.result, nullptr}});
      point.push_back(stored(cell(level, lag_, row), select(isActive, result, otherwise)));
      return point;
    }));
    return code;
  }

  Stmt storeResults() const {
    const Var plane = makeLocal("plane_done", Type::I32);
    const Int finished = Int(front_) - march_.steps * lag_;
    const Stmt stores = eachRow([&](const Int &row) {
      const Int element = Int(elementOf(columns_, row)) + Int(plane) * box_[2].stride;
      const Stmt store = stored(elementOf(stencil_.target, stencil_.type, element), cell(march_.steps, lag_, row));
      return Block{Stmt{If{isSet(elementOf(computed_, march_.steps), row), {store}, {}}}};
    });
    return {If{within(finished, first_, last_), {Stmt{Declare{plane, finished.expr}}, stores}, {}}};
  }

  Program &work_;
  const Stencil &stencil_;
  const March &march_;
  Block code_, point_;
  /// Planes of the window: the farthest that has taps in other threads' points, the newest and the oldest.
  int exchanged_, lag_, oldest_;

  std::array<Range, 3> box_;
  std::pair<Int, Int> hull_{0, 0};
  /// The planes that the block owns, with `last_` excluded, and the thread's place in the tile.
  Int first_ = 0, last_ = 0, place_ = 0;
  /// The plane that level 0 is at, and its place among the unrolled trips.
  Var front_ = makeLocal("front", Type::I32), turn_ = makeLocal("turn", Type::I32);
  /// They stand in `point_` for the counters of the loops around it.
  Var level_ = makeLocal("level", Type::I32), row_ = makeLocal("row", Type::I32);
  Var columns_, computed_, window_, ahead_, fixed_, tile_;
  std::vector<Carried> carried_;
};

} // namespace

int pointsInTile(const March &march, size_t side) { return march.threads.at(side) * (side == 1 ? march.rows : 1); }

int pointsOwned(const Stencil &stencil, const March &march, size_t side) {
  return pointsInTile(march, side) - march.steps * stencil.sides.at(side).halo();
}

int64_t sharedBytesOf(const Stencil &stencil, const March &march) {
  return int64_t{2} * elementsExchanged(stencil, march) * sizeOf(stencil.type);
}

int64_t dynamicSharedBytesOf(const Stencil &stencil, const March &march) {
  const int64_t bytes = sharedBytesOf(stencil, march);
  return bytes > Target().largestShared ? bytes : 0;
}

Block marchingKernel(Program &work, const Stencil &stencil, const March &march, const Var &depth) {
  return Marcher(work, stencil, march).generate(depth);
}

} // namespace warpsmith::rewrite
