#include "rewriters/analyses/trips.h"

#include "rewriters/analyses/alias.h"
#include "rewriters/analyses/early_exits.h"
#include "rewriters/analyses/reductions.h"
#include "rewriters/analyses/sum_order.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr const char *kIndependentTrips = "the loop's trips are independent";

std::vector<Expr> accessesTo(const Var &memory, const Block &block) {
  std::vector<Expr> accesses;
  forEachNode(block, [&](const Expr &node) {
    if (node->op == Op::Load && node->variable == memory) accesses.push_back(node);
  });
  return accesses;
}

/// The steps of counters and axes in these indices that could be a row's length. 1 stands for memory without rows.
std::vector<Polynomial> rowLengthsOf(const std::vector<Polynomial> &indices) {
  std::vector<Polynomial> lengths{1};
  for (const Polynomial &index : indices) {
    for (const Expr &atom : index.atoms()) {
      const Polynomial step = index.coefficientOf(atom).value_or(0);
      if (!Facts::isUniform(atom) && Facts::isUniform(step) && step.asConstant().value_or(1) > 0 &&
          std::ranges::find(lengths, step) == lengths.end())
        lengths.push_back(step);
    }
  }
  return lengths;
}

/// Whether each trip keeps to its own column of some rows. `anchor` moves by `slope` bytes from trip to trip.
bool keepToColumns(const Facts &known, const std::vector<Expr> &accesses, const Polynomial &anchor,
                   const Polynomial &slope, const Polynomial &trips) {
  std::vector<Polynomial> distances;
  for (const Expr &access : accesses) {
    if (slope.asConstant().value_or(0) < sizeOf(access->type)) return false;
    distances.push_back(known.offsetOf(access) - anchor);
  }
  return std::ranges::any_of(rowLengthsOf(distances), [&](const Polynomial &pitch) {
    const auto isWholeRows = [&](const Polynomial &distance) { return distance.quotient(pitch) * pitch == distance; };
    return std::ranges::all_of(distances, isWholeRows) && known.holdsNonNegative(pitch - slope * trips);
  });
}

bool areApartAlong(Program &program, const Var &memory, const LoopAxis &loop, const VarSet &varying) {
  const std::vector<Expr> accesses = accessesTo(memory, program.nest.body);
  if (accesses.empty()) return true;
  const Facts known(withAllTrips(program.nest.body), program.context());
  return known.assuming(program.plan.requiring(known, kIndependentTrips), [&] {
    Polynomial anchor;
    const Polynomial firstOffset = known.offsetOf(accesses.front());
    for (const auto &[monomial, coefficient] : firstOffset.terms())
      if (const Polynomial term(monomial, coefficient); !term.mentions(varying)) anchor = anchor + term;
    const auto slope = anchor.coefficientOf(ref(loop.index));
    if (!slope || !Facts::isUniform(*slope) || anchor.replaced(ref(loop.index), 0).mentions({loop.index})) return false;
    if (!std::ranges::all_of(anchor.atoms(), [&](const Expr &atom) { return known.isStable(atom); })) return false;
    const auto axis = std::ranges::find(program.nest.axes, loop.index, &Axis::index);
    if (axis != program.nest.axes.end() &&
        keepToColumns(known, accesses, anchor, *slope, axis->domain.end - axis->domain.begin))
      return true;
    return std::ranges::all_of(accesses, [&](const Expr &from) {
      const auto low = known.lowerBound(known.offsetOf(from) - anchor);
      return low && std::ranges::all_of(accesses, [&](const Expr &to) {
               return known.holdsNonNegative(*slope * loop.stride - sizeOf(to->type) + *low -
                                             (known.offsetOf(to) - anchor));
             });
    });
  });
}

struct Element {
  /// Its row and its column.
  std::array<Polynomial, 2> coordinates;
  bool isInLoop, isWritten;
};

/// Asks for which two trips two accesses could reach one element, by solving for their counters.
class Meetings {
public:
  Meetings(const Facts &known, const For &loop) : known_(known), loop_(loop) {}

  /// `first` is in the loop.
  bool areHarmless(const Element &first, const Element &second) const {
    if (!first.isWritten && !second.isWritten) return true;
    const Expr own = ref(loop_.counter), other = ref(otherTrip_);
    std::vector<Polynomial> gaps, counters{Polynomial::of(own), Polynomial::of(other)};
    for (size_t i = 0; i < first.coordinates.size(); ++i)
      gaps.push_back(first.coordinates[i] - second.coordinates[i].replaced(own, counters[1]));
    for (const Expr &unknown : {other, own}) {
      const std::optional<Polynomial> value = solve(gaps, unknown);
      if (!value) continue;
      for (std::vector<Polynomial> *list : {&gaps, &counters})
        for (Polynomial &entry : *list) entry = entry.replaced(unknown, *value);
    }
    if (second.isInLoop && counters[0] == counters[1]) return true;
    return isNoTrip(counters[0]) || (second.isInLoop && isNoTrip(counters[1])) ||
           std::ranges::any_of(gaps, [&](const Polynomial &gap) { return isPositive(gap) || isPositive(-gap); }) ||
           std::ranges::any_of(gaps, [&](const Polynomial &gap) {
             return known_.holdsNonNegative(gap - 1) || known_.holdsNonNegative(-gap - 1);
           });
  }

private:
  static std::optional<Polynomial> solve(const std::vector<Polynomial> &gaps, const Expr &unknown) {
    for (const Polynomial &gap : gaps)
      if (const int64_t slope = gap.coefficientOf(unknown).value_or(0).asConstant().value_or(0); std::abs(slope) == 1)
        return gap.replaced(unknown, 0) * -slope;
    return std::nullopt;
  }

  bool isPositive(const Polynomial &value) const { return known_.provesNonNegative(value - 1); }

  bool isNoTrip(const Polynomial &counter) const {
    return isPositive(known_.valueOf(loop_.begin) - counter) || isPositive(counter + 1 - known_.valueOf(loop_.end));
  }

  const Facts &known_;
  const For &loop_;
  Var otherTrip_ = makeLocal("other_trip", Type::I64);
};

/// A guess, which bounding the column confirms. A diagonal's step of 1001 is one row of 1000 and one column.
Polynomial rowOf(const Polynomial &index, const Polynomial &length) {
  const std::optional<int64_t> fixed = length.asConstant();
  if (!fixed) return index.quotient(length);
  Polynomial row;
  for (const auto &[monomial, coefficient] : index.terms()) row = row + Polynomial(monomial, coefficient / *fixed);
  return row;
}

} // namespace

For *loopWithoutState(Stmt &stmt) {
  For *loop = stmt.as<For>();
  if (!loop || anyStmt(loop->body, isOpaque)) return nullptr;
  const VarSet inside = declaredIn(loop->body);
  const auto isCarried = [&](const Var &variable) { return !isGlobal(variable) && !inside.contains(variable); };
  return std::ranges::any_of(changedIn(loop->body), isCarried) ? nullptr : loop;
}

Block around(const For &loop, const Block &body) {
  Block others;
  std::ranges::copy_if(body, std::back_inserter(others), [&](const Stmt &stmt) { return stmt.as<For>() != &loop; });
  return others;
}

bool separateWrittenBuffers(Program &program) {
  const VarSet used = mentionedIn(program.nest.body);
  return std::ranges::all_of(changedIn(program.nest.body), [&](const Var &written) {
    return !isGlobal(written) || std::ranges::all_of(used, [&](const Var &other) {
      return other == written || makeDisjoint(program, written, other);
    });
  });
}

bool tripsAreApart(Program &program, const Var &memory, const std::vector<LoopAxis> &loops) {
  if (areInterchangeable(accumulationsInto(program.nest.body, memory)) && mayRegroup(program, memory, loops))
    return true;
  VarSet varying = declaredIn(program.nest.body);
  for (size_t inner = loops.size(); inner-- > 0; varying.insert(loops[inner].index))
    if (!areApartAlong(program, memory, loops[inner], varying)) return false;
  return true;
}

bool tripsMeetNowhere(Program &program, const Var &memory, const For &loop) {
  const Block others = around(loop, program.nest.body);
  std::vector<Expr> ordered = accessesTo(memory, loop.body);
  const size_t inLoop = ordered.size();
  if (inLoop == 0) return true;
  std::ranges::copy(accessesTo(memory, others), std::back_inserter(ordered));

  const Facts known = program.facts();
  const VarSet inner = declaredIn(program.nest.body);
  // Anything else may differ between two accesses of one trip, or hide the counter from the equations.
  const auto isPlain = [&](const Expr &atom) {
    return same(atom, ref(loop.counter)) || (known.isStable(atom) && !mentions(atom, inner));
  };
  const Meetings meetings(known, loop);
  const facts::Assumer byCheck = program.plan.requiring(known, kIndependentTrips);
  const auto areApartInRows = [&](const std::vector<Polynomial> &indices, const Polynomial &length) {
    std::vector<Element> elements;
    for (size_t i = 0; i < indices.size(); ++i) {
      Polynomial row = rowOf(indices[i], length);
      // A column that counts back from the row's end has lent that length to the row.
      if (length != 1 && known.provesNonNegative(row * length - indices[i] - 1)) row = row - 1;
      const Polynomial column = indices[i] - row * length;
      if (!known.holdsNonNegative(column) || !known.holdsNonNegative(length - 1 - column)) return false;
      const auto writesIt = [&](const Stmt &stmt) { return targetOf(stmt) && same(targetOf(stmt), ordered[i]); };
      elements.push_back({{row, column}, i < inLoop, anyStmt(i < inLoop ? loop.body : others, writesIt)});
    }
    for (size_t first = 0; first < inLoop; ++first)
      for (size_t second = first; second < elements.size(); ++second)
        if (!meetings.areHarmless(elements[first], elements[second])) return false;
    return true;
  };

  const int size = sizeOf(ordered.front()->type);
  std::vector<Polynomial> indices;
  for (const Expr &access : ordered) {
    const Polynomial offset = *known.assuming(byCheck, [&] { return std::optional(known.offsetOf(access)); });
    if (sizeOf(access->type) != size || offset.content() % size != 0 || !std::ranges::all_of(offset.atoms(), isPlain))
      return false;
    indices.push_back(offset.quotient(size));
  }
  return std::ranges::any_of(rowLengthsOf(indices), [&](const Polynomial &length) {
    return known.assuming(byCheck, [&] { return areApartInRows(indices, length); });
  });
}

} // namespace warpsmith::rewrite
