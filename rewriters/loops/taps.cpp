// An index is split into cases until it is linear. Where all cases come to one tap, as those of a wrap do, no test is
// left in the body.
#include "rewriters/loops/taps.h"

#include "rewriters/analyses/prover.h"
#include "rewriters/analyses/window.h"
#include "rewriters/core/simplify_expr.h"
#include "rewriters/program/layout.h"
#include "support/text.h"

#include <algorithm>
#include <ranges>

namespace warpsmith::rewrite {
namespace {

using namespace ir;
using Tap = Lattice::Tap;

constexpr int kFarthestTap = 4;
/// Loads times their cases.
constexpr int kMostReads = 1000;

/// How often an index may have gone round each axis, never first.
std::vector<Tap> wrapsOf(size_t rank) {
  std::vector<Tap> all{{}};
  for (size_t axis = rank; axis-- > 0;) {
    const std::vector<Tap> others = all;
    for (const int turns : {-1, 1})
      for (const Tap &other : others) all.emplace_back(other).at(axis) = turns;
  }
  return all;
}

class TapFinder {
public:
  TapFinder(Program &work, const Nest &nest, Lattice &lattice, Lattice::Sweep &sweep)
      : known_(enter(work, nest)), assumer_(work.plan.requiring(known_, "each point reads its neighbours")),
        lattice_(lattice), sweep_(sweep) {}

  std::vector<Reached> reached;

  Expr replace(const LoadSite &site) {
    load_ = site.load;
    periods_ = {};
    Prover prover(known_, assumer_);
    for (const Expr &condition : site.conditions) prover.learn(condition);
    return resolve(known_.expand(load_->operands[0]), prover, site.conditions.empty());
  }

private:
  [[noreturn]] void refuse() const {
    throw Refusal(concat("this is not known to read a near neighbour in ", load_->variable->name),
                  load_->location ? *load_->location : Location());
  }

  Polynomial valueOf(const Expr &expr) const {
    return *known_.assuming(assumer_, [&] { return std::optional(known_.valueOf(expr)); });
  }

  /// A remainder of a value that is within a few periods, as a choice among differences.
  Expr unwrapped(const Expr &node, const Prover &prover) {
    const Expr period = cast(node->type, divisorOf(node)), &value = node->operands[0];
    const Polynomial length = valueOf(period);
    const bool isMask = node->op == Op::And;
    if (!prover.holds(valueOf(value) + (isMask ? length : 0)) || !prover.holds(length * 3 - 1 - valueOf(value)))
      refuse();
    for (size_t axis = 0; axis < lattice_.rank; ++axis)
      if (valueOf(value).hasAtom(ir::ref(sweep_.index.at(axis))) && prover.holds(length - extentOf(axis)) &&
          prover.holds(extentOf(axis) - length))
        periods_.at(axis) = length;
    const Expr rest =
        select(lt(value, period), value, select(lt(value - period, period), value - period, value - period * 2));
    return isMask && isSigned(value->type) ? select(lt(value, 0), value + period, rest) : rest;
  }

  Expr resolve(const Expr &index, const Prover &prover, bool isCertain) {
    if (++reads_ > kMostReads || !known_.isStable(index)) refuse();
    Expr atom;
    // The last one that is visited has none inside it.
    forEachNode(index, [&](const Expr &node) {
      const bool wraps = isInteger(node->type) && !isQuotient(node) && divisorOf(node);
      if (isInteger(node->type) && (wraps || asChoice(node)) && !Facts::isUniform(node)) atom = node;
    });
    if (!atom) return atOffset(valueOf(index) * load_->unit, prover, isCertain);
    const auto with = [&](const Expr &value) {
      return transform(index, [&](const Expr &node) { return same(node, atom) ? value : node; });
    };
    const Expr choice = asChoice(atom);
    if (!choice) return resolve(with(unwrapped(atom, prover)), prover, isCertain);
    const Expr &test = choice->operands[0];
    std::vector<Expr> values;
    for (const int arm : {1, 2}) {
      Prover inside = prover;
      inside.learn(arm == 1 ? test : negate(test));
      if (inside.holds(-1)) continue;
      if (const Expr value = resolve(with(choice->operands[arm]), inside, false)) values.push_back(value);
    }
    if (values.empty()) return nullptr;
    return same(values.front(), values.back()) ? values.front() : select(test, values.front(), values.back());
  }

  /// `fixed` has the indices that are known by now to be at an edge.
  Expr atOffset(const Polynomial &offset, const Prover &prover, bool isCertain, const VarMap<Polynomial> &fixed = {}) {
    const auto distanceFrom = [&](const Lattice::Field &field) {
      const auto &[x, y, z] = sweep_.index;
      Polynomial distance = offset - field.offsetOf({Polynomial::of(x), Polynomial::of(y), Polynomial::of(z)});
      for (const auto &[index, value] : fixed) distance = distance.replaced(ir::ref(index), value);
      return distance;
    };
    std::optional<std::pair<size_t, Tap>> unproved;
    for (size_t number = 0; number < lattice_.fields.size(); ++number) {
      const Lattice::Field &field = lattice_.fields[number];
      if (field.buffer != load_->variable || field.type != load_->type) continue;
      const Polynomial distance = distanceFrom(field);
      for (const Var &index : sweep_.index)
        if (distance.hasAtom(ir::ref(index))) return nextToEdge(offset, prover, index, fixed);
      for (const Tap &wraps : wrapsOf(lattice_.rank)) {
        Lattice::Point steps{extentOf(0) * wraps[0], extentOf(1) * wraps[1], extentOf(2) * wraps[2]};
        const std::optional<Tap> tap = tapAt(field, distance - (field.offsetOf(steps) - field.base));
        if (!tap) continue;
        const bool isPlain = wraps == Tap{};
        if (isPlain && !unproved) unproved = {number, *tap};
        for (size_t axis = 0; axis < lattice_.rank; ++axis) steps.at(axis) = steps.at(axis) + tap->at(axis);
        if (!isWithin(isPlain ? lattice_.box : field.written, steps, prover)) continue;
        if (isPlain) return read(number, *tap, prover, isCertain);
        for (size_t axis = 0; axis < lattice_.rank; ++axis) lattice_.wraps.at(axis) |= wraps.at(axis) != 0;
        return use(number, *tap);
      }
    }
    if (!unproved) refuse();
    return read(unproved->first, unproved->second, prover, isCertain);
  }

  /// Where a clamp takes hold, the point is one of a few next to the edge.
  Expr nextToEdge(const Polynomial &offset, const Prover &prover, const Var &index, VarMap<Polynomial> fixed) {
    for (int last = 0; last <= kFarthestTap; ++last) {
      for (const Polynomial &slack : prover.slacks()) {
        const int64_t sign = slack.coefficientOf(ir::ref(index)).value_or(0).asConstant().value_or(0);
        const Polynomial edge = Polynomial::of(index) - slack * sign;
        if (std::abs(sign) != 1 || !Facts::isUniform(edge) || !prover.holds(last - slack)) continue;
        Expr value;
        for (int step = 0; step <= last; ++step) {
          const Expr position = known_.toExpr(fixed[index] = edge + sign * step);
          const Expr isThere = eq(cast(position->type, ir::ref(index)), position);
          Prover inside = prover;
          inside.learn(isThere);
          const Expr here = atOffset(offset, inside, false, fixed);
          value = value && !same(value, here) ? select(isThere, here, value) : here;
        }
        return value;
      }
    }
    refuse();
  }

  Polynomial extentOf(size_t axis) const {
    return periods_.at(axis).value_or(lattice_.box.end.at(axis) - lattice_.box.begin.at(axis));
  }

  bool staysBehind(const Lattice::Box &box, size_t axis, bool isEnd, const Polynomial &step,
                   const Prover &prover) const {
    const Polynomial point = Polynomial::of(sweep_.index.at(axis)) + step;
    return prover.holds(isEnd ? box.end.at(axis) - 1 - point : point - box.begin.at(axis));
  }

  bool isWithin(const Lattice::Box &box, const Lattice::Point &steps, const Prover &prover) const {
    return std::ranges::all_of(std::views::iota(size_t{0}, 2 * lattice_.rank), [&](size_t side) {
      return staysBehind(box, side / 2, side % 2 == 1, steps.at(side / 2), prover);
    });
  }

  Expr read(size_t number, const Tap &tap, const Prover &prover, bool isCertain) {
    const Lattice::Box &written = lattice_.fields[number].written;
    Reached all{number, {}, true}, bound{number, {}, false};
    for (size_t axis = 0; axis < lattice_.rank; ++axis) {
      for (const bool isEnd : {false, true}) {
        const auto side = isEnd ? &Lattice::Box::end : &Lattice::Box::begin;
        const Polynomial moved = (all.box.*side).at(axis) = (sweep_.box.*side).at(axis) + tap.at(axis);
        const bool isInside = staysBehind(written, axis, isEnd, tap.at(axis), prover);
        const bool leaves = !isInside && !staysBehind(lattice_.box, axis, isEnd, tap.at(axis), prover);
        (bound.box.*side).at(axis) = leaves ? moved : ((isInside ? written : lattice_.box).*side).at(axis);
        bound.leaves.at(axis) |= leaves;
      }
    }
    all.leaves = bound.leaves;
    if (isCertain) reached.push_back(all);
    if (bound.box != written) reached.push_back(isCertain ? Reached{number, all.box, false, all.leaves} : bound);
    return use(number, tap);
  }

  Expr use(size_t number, const Tap &tap) {
    sweep_.reads.insert(number);
    return ir::ref(variableOf(lattice_, sweep_, number, tap));
  }

  Facts known_;
  facts::Assumer assumer_;
  Lattice &lattice_;
  Lattice::Sweep &sweep_;
  Expr load_;
  /// The lattice's sides as this load's remainders spell them. With no guard, its box has only the grid's.
  std::array<std::optional<Polynomial>, Lattice::kAxes> periods_;
  int reads_ = 0;
};

} // namespace

std::optional<Tap> tapAt(const Lattice::Field &field, const Polynomial &bytes) {
  const std::optional<Cell> cell = cellAt(bytes, std::span(field.strides).first(field.rank()));
  const auto isFar = [](int64_t steps) { return std::abs(steps) > kFarthestTap; };
  if (!cell || cell->front() != 0 || std::ranges::any_of(*cell, isFar)) return std::nullopt;
  Tap tap{};
  std::copy(cell->begin() + 1, cell->end(), tap.begin());
  return tap;
}

Var variableOf(const Lattice &lattice, Lattice::Sweep &sweep, size_t field, const Tap &tap) {
  return sweep.taps.try_emplace({field, tap}, makeLocal("tap", lattice.fields[field].type)).first->second;
}

std::vector<Reached> replaceLoadsByTaps(Program &work, const Nest &nest, Lattice &lattice, Lattice::Sweep &sweep) {
  TapFinder finder(work, nest, lattice, sweep);
  for (const Lattice::Field &field : lattice.fields)
    replaceLoads(sweep.body, field.buffer, [&](const LoadSite &site) {
      // No point makes a load all of whose cases contradict the tests around it.
      const Expr value = finder.replace(site);
      return value ? value : constant({site.load->type, 0});
    });
  return finder.reached;
}

} // namespace warpsmith::rewrite
