#include "rewriters/analyses/point_values.h"

#include "rewriters/analyses/data_flow.h"

#include <algorithm>
#include <llvm/Support/MathExtras.h>
#include <ranges>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int kLargestFormula = 400;
constexpr int64_t kMostPlaces = 4096;

/// Where a load reads: as the thread at `place` from this one would without the loops around it.
struct Reach {
  std::vector<Polynomial> place;
  Place low, high;

  /// Whether it has places beyond those of the thread's own points.
  bool isWindow = false;
  std::optional<Repeat> layers;

  /// Outside a window's loop, loads at two places are two taps, and what combines them is nobody else's.
  bool movesWith(const Reach &other) const {
    const auto keepsItsDistance = [&](const Polynomial &a, const Polynomial &b) {
      return isWindow ? (a - b).asConstant().has_value() : a == b;
    };
    return std::ranges::equal(place, other.place, keepsItsDistance) &&
           (!layers || !other.layers || layers->counter == other.layers->counter);
  }
};

struct Function {
  /// Null if the expression depends on anything but loads that move together, and what all threads agree on.
  Expr formula;
  /// That of its first load.
  std::optional<Reach> reach;
  int size = 1;
};

/// How many strides the offset holds, going by the stride's last term. Any answer is right; a good one gives the taps
/// of a window that is written out one formula. Rows are rounded, since a tap lies to either side of its row's start.
int64_t stridesIn(const Polynomial &offset, const Polynomial &stride, bool isRow) {
  if (stride == 0) return 0;
  const auto &[monomial, coefficient] = *stride.terms().rbegin();
  const auto found = offset.terms().find(monomial);
  return found == offset.terms().end()
             ? 0
             : llvm::divideFloorSigned(found->second + (isRow ? coefficient / 2 : 0), coefficient);
}

std::set<Place> placesIn(const Place &low, const Place &high) {
  std::set<Place> places{{}};
  for (size_t axis = 0; axis < low.size(); ++axis) {
    std::set<Place> longer;
    for (Place place : places)
      for (place.push_back(low[axis]); place.back() <= high[axis]; ++place.back()) longer.insert(place);
    places = std::move(longer);
  }
  return places;
}

int64_t countOf(const Place &low, const Place &high) {
  int64_t count = 1;
  for (size_t axis = 0; axis < low.size(); ++axis) count *= std::min(high[axis] - low[axis] + 1, kMostPlaces + 1);
  return count;
}

class Finder {
public:
  Finder(Block &block, VarSet common, const Program &program, const Facts &known)
      : nest_(program.nest), known_(known), formulas_(program.nest.body), common_(std::move(common)) {
    for (const Axis &axis : program.nest.axes) {
      if (axis.team)
        origins_.push_back(ir::ref(axis.origin));
      else
        common_.insert(axis.origin);
    }
    for (const Access &access : accessesOverAllTrips(block, program, known)) {
      const bool isPlain = access.isRegular && !access.writes && access.buffer()->storage == Storage::Buffer;
      const auto [entry, isNew] = reaches_.try_emplace({access.stmt, access.node});
      // A statement may have one node in two places, of which only one is sure to be evaluated.
      if (isPlain && isNew) entry->second = reachOf(access);
    }
    editEachStmt(block, [&](Stmt &stmt) { visit(stmt); });
  }

  /// Those that are evaluated all over their boxes. At any other place, a load could be out of bounds.
  std::vector<PointValue> values() {
    std::erase_if(values_, [&](const PointValue &value) {
      return countOf(value.low, value.high) > kMostPlaces ||
             !std::ranges::includes(places_.at(value.formula), placesIn(value.low, value.high));
    });
    return values_;
  }

private:
  std::optional<Reach> reachOf(const Access &access) const {
    Reach reach;
    Polynomial rest = access.offset;
    const auto isCommon = [&](const Expr &atom) { return followsFrom(common_, atom, known_); };
    for (const Expr &origin : origins_ | std::views::reverse) {
      const Polynomial stride = rest.coefficientOf(origin).value_or(0);
      Polynomial place;
      int64_t low = 0, high = 0;
      for (const Repeat &repeat : access.repeats) {
        const Polynomial move = rest.coefficientOf(ir::ref(repeat.counter)).value_or(0);
        const int64_t sign = stride == 0 ? 0 : move == stride ? 1 : move == -stride ? -1 : 0;
        if (sign == 0 || std::abs(repeat.step) != 1) continue;
        const int64_t first = sign * repeat.first, last = first + sign * repeat.step * (repeat.trips - 1);
        place = place + Polynomial::of(repeat.counter) * sign;
        reach.isWindow |= !nest_.isLane(repeat.counter);
        low += std::min(first, last);
        high += std::max(first, last);
        rest = rest - move * Polynomial::of(repeat.counter);
      }
      if (!std::ranges::all_of(stride.atoms(), isCommon)) return std::nullopt;
      const int64_t fixed = stridesIn(rest, stride, &origin != &origins_.front());
      rest = rest - stride * (Polynomial::of(origin) + fixed);
      reach.place.insert(reach.place.begin(), place + fixed);
      reach.low.insert(reach.low.begin(), low + fixed);
      reach.high.insert(reach.high.begin(), high + fixed);
    }
    for (const Repeat &repeat : access.repeats)
      if (rest.hasAtom(ir::ref(repeat.counter))) reach.layers = repeat;
    const auto isLayerOrCommon = [&](const Expr &atom) {
      return (reach.layers && same(atom, ir::ref(reach.layers->counter))) || isCommon(atom);
    };
    const bool isShared = std::ranges::all_of(rest.atoms(), isLayerOrCommon);
    return isShared && countOf(reach.low, reach.high) <= kMostPlaces ? std::optional(reach) : std::nullopt;
  }

  Function functionOf(const Expr &expr, Stmt &stmt) const {
    if (expr->op == Op::Variable) {
      if (const auto found = defined_.find(expr->variable); found != defined_.end()) return found->second;
      const Expr spelled = formulas_.spelledOut(expr);
      return followsFrom(common_, spelled, known_) ? Function{known_.expand(spelled)} : Function{};
    }
    if (expr->op == Op::Load) {
      const auto found = reaches_.find({&stmt, expr});
      return found != reaches_.end() && found->second ? Function{expr, found->second} : Function{};
    }
    // A value may be used under a condition, and is then computed without it.
    if (isPartial(expr)) return {};
    Function function;
    std::vector<Expr> formulas;
    for (const Expr &operand : expr->operands) {
      const Function part = functionOf(operand, stmt);
      if (!part.formula || (part.reach && function.reach && !part.reach->movesWith(*function.reach))) return {};
      if (!function.reach) function.reach = part.reach;
      if (part.reach && part.reach->layers) function.reach->layers = part.reach->layers;
      function.size += part.size;
      formulas.push_back(part.formula);
    }
    function.formula = withOperands(expr, std::move(formulas));
    return function.size <= kLargestFormula ? function : Function{};
  }

  void visit(Stmt &stmt) {
    const auto *declare = stmt.as<Declare>();
    if (declare && declare->value && !known_.isAssigned(declare->variable)) {
      if (const Function function = functionOf(declare->value, stmt); function.formula) {
        defined_[declare->variable] = function;
        return;
      }
    }
    // A For's bounds may hold no load.
    if (stmt.as<For>()) return;
    for (const Expr &expr : valuesReadBy(stmt)) collect(expr, stmt);
  }

  void collect(const Expr &expr, Stmt &stmt) {
    const Function function = functionOf(expr, stmt);
    if (!function.formula)
      for (const Expr &operand : expr->operands) collect(operand, stmt);
    if (!function.reach) return;
    const Reach &reach = *function.reach;
    const auto toOrigin = [&](Polynomial offset) {
      for (size_t axis = 0; axis < origins_.size(); ++axis)
        offset = offset.replaced(origins_[axis], Polynomial::of(origins_[axis]) - reach.place[axis]);
      return offset;
    };
    const Expr formula = withOffsets(function.formula, toOrigin, known_);
    auto value = std::ranges::find_if(values_, [&](const PointValue &other) { return same(other.formula, formula); });
    if (value == values_.end()) value = values_.insert(value, {formula, reach.low, reach.high, reach.layers});
    for (size_t axis = 0; axis < origins_.size(); ++axis) {
      value->low[axis] = std::min(value->low[axis], reach.low[axis]);
      value->high[axis] = std::max(value->high[axis], reach.high[axis]);
    }
    value->uses.push_back({&stmt, expr, reach.place});
    // A sum's first tap has its start value folded in, and still shows that its term is evaluated.
    const std::set<Place> places = placesIn(reach.low, reach.high);
    for (const Expr &part : formula->operands) places_[part].insert(places.begin(), places.end());
    places_[formula].insert(places.begin(), places.end());
  }

  const Nest &nest_;
  const Facts &known_;
  Formulas formulas_;
  VarSet common_;
  std::vector<Expr> origins_;
  std::map<std::pair<Stmt *, Expr>, std::optional<Reach>> reaches_;
  VarMap<Function> defined_;
  std::vector<PointValue> values_;
  std::map<Expr, std::set<Place>, ByStructure> places_;
};

} // namespace

std::vector<PointValue> pointValuesOf(Block &block, VarSet common, const Program &program, const Facts &known) {
  return Finder(block, std::move(common), program, known).values();
}

Expr withOffsets(const Expr &formula, const std::function<Polynomial(const Polynomial &)> &change, const Facts &known) {
  return transform(formula, [&](const Expr &node) {
    if (node->op != Op::Load) return node;
    return loadAt(node->type, node->variable, change(known.offsetOf(node)), node->unit, known);
  });
}

} // namespace warpsmith::rewrite
