#include "rewriters/passes/block/value_tiles.h"

#include "analysis/structure/dead_code.h"
#include "rewriters/analyses/alias.h"
#include "rewriters/analyses/data_flow.h"
#include "rewriters/analyses/point_values.h"
#include "rewriters/core/block_code.h"
#include "support/text.h"

#include <algorithm>
#include <ranges>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// In instructions, roughly: a costly function, and what a tile must save at each place besides two for each value.
constexpr int kCostlyWork = 10, kLeastSaving = 2;
/// How often a block would compute each value, on average.
constexpr double kLeastReuse = 1.5;
constexpr int64_t kMostTurns = 32;

/// How often the formulas use each of their distinct parts.
using Parts = std::map<Expr, int, ByStructure>;

void count(const Expr &node, Parts &parts) {
  if (node->operands.empty() || parts[node]++ > 0 || node->op == Op::Load) return;
  for (const Expr &operand : node->operands) count(operand, parts);
}

int workOf(const Expr &node) {
  if (!hasLoad(node) || (node->op == Op::Cast && !isFloat(node->type))) return 0;
  return isCostly(node) ? kCostlyWork : 1;
}

/// The values that a thread needs over one box of places.
class ValueTile {
public:
  ValueTile(std::vector<PointValue> values, Program &program, const Facts &known)
      : values_(std::move(values)), low_(values_.front().low), layers_(values_.front().layers), program_(program),
        known_(known) {
    for (const PointValue &value : values_) count(value.formula, parts_);
    std::ranges::copy_if(program.nest.axes, std::back_inserter(axes_),
                         [](const Axis &axis) { return axis.team.has_value(); });
    for (size_t axis = 0; axis < axes_.size(); ++axis) {
      sides_.push_back(values_.front().high[axis] - low_[axis] + 1);
      extents_.push_back(sides_[axis] + int64_t{axes_[axis].team->threads - 1} * axes_[axis].tile);
      // Rows start on 16 bytes, for wide reads.
      pitches_.push_back(axis == 0 ? (extents_[0] + 3) / 4 * 4 : pitches_.back() * extents_[axis]);
      places_ *= extents_[axis];
    }
  }

  bool pays() const {
    int work = 0;
    for (const Expr &part : std::views::keys(parts_)) work += workOf(part);
    double evaluations = threadsPerBlock(program_);
    for (size_t axis = 0; axis < axes_.size(); ++axis) {
      // Between the boxes of two threads, nobody would load.
      if (sides_[axis] < axes_[axis].tile) return false;
      evaluations *= static_cast<double>(sides_[axis]);
    }
    return work >= 2 * std::ssize(values_) + kLeastSaving && evaluations >= kLeastReuse * static_cast<double>(places_);
  }

  /// Takes the room, and has the launcher check that the loads may come first. Returns why not.
  std::optional<std::string> allocate(int copies) {
    Program trial = program_;
    for (const Expr &part : std::views::keys(parts_))
      if (part->op == Op::Load && !makeUnwritten(trial, part->variable))
        return concat("the kernel may write what it reads of ", part->variable->name);
    std::map<Type, std::vector<size_t>> byType;
    for (size_t value = 0; value < values_.size(); ++value) {
      const Type type = values_[value].formula->type;
      byType[isFloat(type) || sizeOf(type) > 4 ? type : Type::U32].push_back(value);
    }
    for (const auto &[type, members] : byType) {
      // Values lie side by side, as far as a thread's next 16 bytes follow its neighbour's.
      const auto together = static_cast<size_t>(std::max(kWidestAccess / sizeOf(type) / axes_[0].tile, 1));
      for (size_t first = 0; first < members.size(); first += together) {
        const auto width = static_cast<int64_t>(std::min(together, members.size() - first));
        const Var array = allocateShared(trial, "values", type, pitches_.back() * layerCount() * width * copies,
                                         program_.target.largestShared);
        if (!array || turns() * layerCount() > kMostTurns) return "a block's values are too many for shared memory";
        for (int64_t slot = 0; slot < width; ++slot) homes_[members[first + slot]] = {array, width, slot};
      }
    }
    program_.plan = trial.plan;
    program_.nest.sharedBytes = trial.nest.sharedBytes;
    return std::nullopt;
  }

  void redirectUses(const Expr &copy, std::map<Stmt *, std::map<Expr, Expr>> &replacements) const {
    for (size_t value = 0; value < values_.size(); ++value) {
      for (const PointValue::Use &use : values_[value].uses) {
        std::vector<Polynomial> place = use.place;
        for (size_t axis = 0; axis < axes_.size(); ++axis)
          place[axis] = place[axis] - low_[axis] + Polynomial::of(axes_[axis].team->rank) * axes_[axis].tile;
        replacements[use.stmt][use.node] = cast(use.node->type, elementOf(value, place, copy, known_));
      }
    }
  }

  /// A place that no thread needs repeats one that is needed, so that no load waits for a branch.
  Stmt fill(const Expr &copy) const {
    Facts known = known_;
    const Var turn = makeLocal("turn", Type::I32), number = makeLocal("place", Type::I32);
    For loop = countedLoop(turn, turns(), {});
    known.learn(Stmt{loop});
    const auto declare = [&](const Var &variable, const Expr &value) {
      known.learn(loop.body.emplace_back(Stmt{Declare{variable, value}}));
      return Polynomial::of(variable);
    };
    const Polynomial rank = rankInTeams(program_.nest.axes) + Polynomial::of(turn) * threadsPerBlock(program_);
    declare(number, cast(Type::I32, known.toExpr(rank)));
    std::vector<Polynomial> place, source;
    int64_t below = 1;
    for (size_t axis = 0; axis < axes_.size(); ++axis) {
      const Team &team = *axes_[axis].team;
      const std::string &name = axes_[axis].index->name;
      const Var at = makeLocal(name + "_place", Type::I32);
      place.push_back(declare(at, axis + 1 < axes_.size() ? number / below % extents_[axis] : number / below));
      const Expr last = (team.active - 1) * axes_[axis].tile + (sides_[axis] - 1);
      source.push_back(declare(makeLocal(name + "_needed", Type::I32), least(at, last)) + low_[axis] +
                       Polynomial::of(team.origin));
      below *= extents_[axis];
    }
    const auto toSource = [&](Polynomial offset) {
      for (size_t axis = 0; axis < axes_.size(); ++axis)
        offset = offset.replaced(ir::ref(axes_[axis].origin), source[axis]);
      return offset;
    };
    std::map<Expr, Expr, ByStructure> names;
    const ExprMap written = [&](const Expr &node) -> Expr {
      if (node->operands.empty()) return node;
      if (names.contains(node)) return names.at(node);
      std::vector<Expr> operands;
      if (node->op != Op::Load) std::ranges::transform(node->operands, std::back_inserter(operands), written);
      Expr value = node->op == Op::Load ? withOffsets(node, toSource, known) : withOperands(node, std::move(operands));
      if (node->op != Op::Load && parts_.at(node) == 1) return value;
      const Var name = makeLocal(node->op == Op::Load ? node->variable->name + "_element" : "part", node->type);
      declare(name, value);
      return names[node] = ir::ref(name);
    };
    Block stores;
    for (size_t value = 0; value < values_.size(); ++value) {
      const Expr element = elementOf(value, place, copy, known);
      stores.push_back(Stmt{Store{element, cast(element->type, written(values_[value].formula))}});
    }
    const Expr hasPlace = either(lt(turn, turns() - 1), lt(number, places_));
    loop.body.push_back(Stmt{If{hasPlace, std::move(stores), {}}});
    if (layers_) loop.body = inEachLayer(std::move(loop.body));
    return {std::move(loop)};
  }

  std::string describe() const {
    std::vector<std::string> sides;
    for (const int64_t extent : extents_) sides.push_back(concat(extent));
    const int64_t values = std::ssize(values_) * layerCount();
    return concat(values, values == 1 ? " value " : " values ", join(sides, "x"));
  }

private:
  struct Home {
    Var array;
    int64_t width, slot;
  };

  int64_t turns() const { return (places_ - 1) / threadsPerBlock(program_) + 1; }

  int64_t layerCount() const { return layers_ ? layers_->trips : 1; }

  Block inEachLayer(Block code) const {
    const Var &counter = layers_->counter;
    const auto number = [&](int64_t value) { return integer(counter->type, value); };
    const int64_t end = layers_->first + layers_->trips * layers_->step;
    return duplicate({Stmt{
        For{counter, number(layers_->first), number(end), number(layers_->step), std::move(code), Unrolling::Full}}});
  }

  Expr elementOf(size_t value, const std::vector<Polynomial> &place, const Expr &copy, const Facts &known) const {
    const auto &[array, width, slot] = homes_.at(value);
    Polynomial index = place[0];
    for (size_t axis = 1; axis < place.size(); ++axis) index = index + place[axis] * pitches_[axis - 1];
    const Expr trip = layers_ ? cast(Type::I32, (layers_->counter - layers_->first) / layers_->step) : asInt(0);
    const Expr element =
        (copy * layerCount() + trip) * (pitches_.back() * width) + cast(Type::I32, known.toExpr(index * width + slot));
    return load(array->type, array, element, sizeOf(array->type));
  }

  std::vector<PointValue> values_;
  Place low_;
  std::optional<Repeat> layers_;
  Program &program_;
  const Facts &known_;
  Parts parts_;
  /// Those that have a team, and along each a thread's places, a block's, and the places in memory up to the next.
  std::vector<Axis> axes_;
  std::vector<int64_t> sides_, extents_, pitches_;
  int64_t places_ = 1;
  std::map<size_t, Home> homes_;
};

} // namespace

ValueTiles stageValues(Block &block, const VarSet &common, const Expr &copy, int copies, Program &program,
                       const Facts &known) {
  std::map<std::tuple<Place, Place, uint64_t>, std::vector<PointValue>> byBox;
  for (const PointValue &value : pointValuesOf(block, common, program, known))
    byBox[{value.low, value.high, value.layers ? value.layers->counter->id : 0}].push_back(value);
  ValueTiles tiles;
  std::map<Stmt *, std::map<Expr, Expr>> replacements;
  for (std::vector<PointValue> &values : std::views::values(byBox)) {
    const Location where = values.front().uses.front().stmt->location;
    ValueTile tile(std::move(values), program, known);
    if (!tile.pays()) continue;
    if (const std::optional<std::string> reason = tile.allocate(copies)) {
      program.log.decline(Rewrite::Tile, *reason, where);
      continue;
    }
    tile.redirectUses(copy, replacements);
    tiles.fills.push_back(tile.fill(copy));
    tiles.notes.push_back(tile.describe());
  }
  replaceNodes(replacements);
  if (tiles.fills.empty()) return tiles;
  VarSet results = changedIn(block);
  for (const Var &own : declaredIn(block)) results.erase(own);
  structure::removeDeadCode(block, results);
  program.log.report(Finding::SharedValues);
  return tiles;
}

} // namespace warpsmith::rewrite
