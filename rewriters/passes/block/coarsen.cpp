#include "rewriters/passes/block/coarsen.h"

#include "rewriters/passes/block/lane_copies.h"
#include "rewriters/passes/block/unroll.h"
#include "rewriters/passes/scalar/simplify.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kLongestWholeAxis = 4;
/// A window with more taps than this does not fit in registers at once.
constexpr int64_t kMostTapsAtOnce = 32;
constexpr int64_t kLargestTileCode = 60000;

int64_t unrolledTrips(const For &loop) {
  int64_t inner = 1;
  for (const Stmt &stmt : loop.body)
    if (stmt.as<For>()) inner = std::max(inner, unrolledTrips(*stmt.as<For>()));
  return inner * std::min<int64_t>(tripsOf(loop).value_or(1), 1024);
}

/// Runs the lanes of a tile through a block in lockstep: control flow that is the same for all of them is kept once,
/// and each region in between gets its own loops over the lanes.
class Jammer {
public:
  Jammer(Program &program, const Facts &known) : program_(program), known_(known), copies_(known) {
    for (size_t position = 0; position < program.nest.axes.size(); ++position) {
      if (program.nest.axes[position].tile == 1) continue;
      varying_.insert(program.nest.axes[position].index);
      lanes_.push_back({position, makeLocal("lane_" + program.nest.axes[position].index->name, Type::I32)});
      copies_.addCounter(lanes_.back().counter, program.nest.axes[position].tile);
    }
  }

  Block run(Block body) {
    Scope scope{.lanes = lanes_};
    for (const Lane &lane : lanes_) {
      const Axis &axis = program_.nest.axes[lane.axis];
      scope.recomputed.push_back(Stmt{Declare{axis.index, axis.origin + lane.counter}});
    }
    return jam(std::move(body), scope);
  }

private:
  struct Lane {
    size_t axis;
    Var counter;
  };

  struct Scope {
    /// Those that each region loops over; a skewed loop has taken the others.
    std::vector<Lane> lanes;
    /// Indices that each region works out again, which keeps them visible to the analysis.
    Block recomputed;
  };

  bool isShared(const Expr &expr) const { return known_.isStable(expr) && !mentions(expr, varying_); }

  bool isWorthSharing(const Stmt &stmt) const {
    const auto isSharedExpr = [&](const Expr &expr) { return isShared(expr); };
    if ((!stmt.as<For>() && !stmt.as<If>()) || !std::ranges::all_of(expressionsOf(stmt), isSharedExpr) ||
        !anyNode({stmt}, isGlobalAccess))
      return false;
    const auto *loop = stmt.as<For>();
    if (!loop || loop->unrolling != Unrolling::Full || !tripsOf(*loop)) return true;
    const bool isOutermostOfMany = unrolledTrips(*loop) > std::max(kMostTapsAtOnce, *tripsOf(*loop));
    return isOutermostOfMany || std::ranges::any_of(loop->body, [](const Stmt &inner) {
             return inner.as<For>() && inner.as<For>()->unrolling != Unrolling::Full;
           });
  }

  Block jam(Block block, Scope scope) {
    Block result, region;
    for (size_t at = 0; at < block.size(); ++at) {
      Stmt &stmt = block[at];
      const auto *declare = stmt.as<Declare>();
      const bool isPure =
          declare && declare->value && !known_.isAssigned(declare->variable) && known_.isStable(declare->value);
      if (isPure && isShared(declare->value)) {
        result.push_back(std::move(stmt));
      } else if (isWorthSharing(stmt)) {
        endRegion(std::exchange(region, {}), std::span(block).subspan(at), scope, result);
        result.push_back(jamControl(std::move(stmt), scope));
      } else {
        if (const Var declared = declaredBy(stmt)) varying_.insert(declared);
        region.push_back(std::move(stmt));
      }
    }
    endRegion(std::move(region), {}, scope, result);
    return result;
  }

  Stmt jamControl(Stmt stmt, const Scope &scope) {
    if (auto *loop = stmt.as<For>()) {
      if (const auto lane = laneToSkew(*loop, scope)) return Stmt{skew(std::move(*loop), *lane, scope), stmt.location};
      program_.nest.streamed.insert(loop->counter);
    }
    for (Block *inner : blocksOf(stmt)) *inner = jam(std::move(*inner), scope);
    return stmt;
  }

  /// A slower axis along which the loop walks, and whether it walks forwards.
  std::optional<std::pair<Lane, bool>> laneToSkew(const For &loop, const Scope &scope) const {
    if (loop.unrolling != Unrolling::Full || !tripsOf(loop) || integerValue(loop.step) != 1) return std::nullopt;
    std::optional<std::pair<Lane, bool>> found;
    forEachNode(loop.body, [&](const Expr &node) {
      if (!isGlobalAccess(node)) return;
      const Polynomial offset = known_.offsetOf(node), stride = offset.coefficientOf(ir::ref(loop.counter)).value_or(0);
      for (const Lane &lane : scope.lanes) {
        const Polynomial along = offset.coefficientOf(ir::ref(program_.nest.axes[lane.axis].index)).value_or(0);
        if (lane.axis > firstTiledAxis(program_) && stride != 0 && (along == stride || along == -stride))
          found = {lane, along == stride};
      }
    });
    return found;
  }

  /// Lane l makes trip i on pass i + l, so on each pass all lanes read the same row. Each keeps its own order.
  For skew(For loop, const std::pair<Lane, bool> &choice, Scope scope) {
    const auto &[lane, forwards] = choice;
    const int64_t trips = *tripsOf(loop), tile = program_.nest.axes[lane.axis].tile;
    const Var pass = makeLocal(loop.counter->name + "_pass", Type::I32),
              trip = makeLocal(loop.counter->name + "_trip", Type::I32);
    const Expr delay = forwards ? ir::ref(lane.counter) : tile - 1 - lane.counter;
    const Expr inRange = both(ge(trip, 0), lt(trip, trips));
    std::erase_if(scope.lanes, [&](const Lane &other) { return other.axis == lane.axis; });
    const Type type = loop.counter->type;
    loop.body.insert(loop.body.begin(), Stmt{Declare{loop.counter, cast(type, ir::ref(trip)) + loop.begin}});
    Block perLane{Stmt{Declare{trip, pass - delay}}, Stmt{If{inRange, jam(std::move(loop.body), scope), {}}}};

    Stmt lanes = loopOver(lane, std::move(perLane));
    program_.nest.skewed.insert(lanes.as<For>()->counter);
    program_.nest.streamed.insert(pass);
    return countedLoop(pass, trips + tile - 1, {std::move(lanes)});
  }

  Stmt loopOver(const Lane &lane, Block body) {
    const Var counter = makeVariable(*lane.counter);
    rename(body, {{lane.counter, counter}});
    program_.nest.inner[counter] = {Level::Thread, program_.nest.axes[lane.axis].tile, lane.axis};
    return Stmt{countedLoop(counter, program_.nest.axes[lane.axis].tile, std::move(body))};
  }

  void endRegion(Block region, std::span<const Stmt> later, Scope &scope, Block &result) {
    if (region.empty()) return;
    Block body = copies_.forLane(std::move(region), later, scope.recomputed, result);
    for (const Lane &lane : scope.lanes) body = {loopOver(lane, std::move(body))};
    append(result, std::move(body));
  }

  Program &program_;
  const Facts &known_;
  std::vector<Lane> lanes_;
  VarSet varying_;
  LaneCopies copies_;
};

} // namespace

size_t firstTiledAxis(const Program &program) {
  const Span &first = program.nest.axes.front().interior;
  return program.nest.axes.size() > 1 && (first.end - first.begin).asConstant().value_or(INT32_MAX) <= kLongestWholeAxis
             ? 1
             : 0;
}

void coarsen(Program &program) {
  const Facts known = program.facts();
  std::vector<Axis> axes = program.nest.axes;
  const size_t first = firstTiledAxis(program);
  int64_t lanes = 1;
  std::vector<std::string> factors;
  for (size_t position = 0; position < std::min(axes.size(), first + 3); ++position) {
    Axis &axis = axes[position];
    const int64_t extent = program.plan.onSample(axis.interior.end - axis.interior.begin).value_or(1);
    axis.tile = position < first ? static_cast<int>(extent) : program.schedule.tile.at(position - first);
    while (position >= first && axis.tile > 1 && axis.tile * 4 > extent) axis.tile /= 2;
    if (axis.tile > 1) axis.origin = makeLocal(axis.index->name + "0", Type::I32);
    // Tiles that start on multiples of their width keep `x % 8` and the like constant within a lane.
    if (position == first && axis.tile > 1) axis.phase = 0;
    lanes *= axis.tile;
    factors.push_back(concat(axis.tile));
  }
  if (lanes == 1)
    return program.log.decline(Rewrite::Coarsen, "the tile is one point, or the launch too small for a larger one");
  if (lanes * unrolledSize(program.nest.body, known) > kLargestTileCode)
    return program.log.decline(Rewrite::Coarsen, "the tile's code would be too large");
  program.nest.axes = std::move(axes);
  program.nest.body = Jammer(program, known).run(std::move(program.nest.body));
  program.log.note(Rewrite::Coarsen, join(factors, "x"));
  simplify(program);
}

} // namespace warpsmith::rewrite
