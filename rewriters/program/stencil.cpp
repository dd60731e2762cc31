#include "rewriters/program/stencil.h"

#include "rewriters/analyses/prover.h"
#include "rewriters/passes/block/unroll.h"
#include "rewriters/passes/scalar/simplify.h"
#include "rewriters/program/layout.h"
#include "support/text.h"

#include "rewriters/analyses/window.h"
#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;
using Tap = Stencil::Tap;

constexpr int kFarthestTap = 4;
/// Loads times the cases of their clamps.
constexpr int kMostReads = 600;
constexpr const char *kNeighbours = "each point reads its neighbours";

/// Turns each load of the source into a tap, or a choice among taps.
class TapFinder {
public:
  TapFinder(Program &work, const Nest &nest, Stencil &stencil)
      : known_(enter(work, nest)), assumer_(work.plan.requiring(known_, kNeighbours)), stencil_(stencil) {}

  /// The taps that may leave the box. Every point reads them.
  std::set<Tap> leaving;

  Expr replace(const LoadSite &site) {
    where_ = site.load->location ? *site.load->location : Location();
    if (site.load->type != stencil_.type || site.load->unit != sizeOf(stencil_.type))
      throw Refusal(concat(stencil_.source->name, " and ", stencil_.target->name, " hold different types"), where_);
    Prover prover(known_, assumer_);
    for (const Expr &condition : site.conditions) prover.learn(condition);
    Expr index = known_.expand(site.load->operands[0]);
    // A tap's element is a non-negative int, so an index that is congruent to it is equal to it.
    const auto isWide = [](const Expr &value) { return isInteger(value->type) && sizeOf(value->type) >= 4; };
    if (!isWide(index)) refuse();
    while (index->op == Op::Cast && isWide(index->operands[0])) index = index->operands[0];
    return resolve(index, prover, site.conditions.empty());
  }

private:
  [[noreturn]] void refuse() const {
    throw Refusal(concat("this is not known to read a near neighbour in ", stencil_.source->name), where_);
  }

  bool isPartOfLayout(const Expr &node) const {
    return stencil_.base.hasAtom(node) ||
           std::ranges::any_of(stencil_.sides, [&](const Stencil::Side &side) { return side.stride.hasAtom(node); });
  }

  Expr resolve(const Expr &index, const Prover &prover, bool isAlwaysRead) {
    if (++reads_ > kMostReads || !known_.isStable(index)) refuse();
    Expr atom;
    // The last one that is visited has none inside it.
    forEachNode(index, [&](const Expr &node) {
      if (isInteger(node->type) && asChoice(node) && !isPartOfLayout(node)) atom = node;
    });
    if (atom) return eitherWay(index, atom, prover);
    Polynomial distance = *known_.assuming(assumer_, [&] { return std::optional(known_.residueOf(index)); });
    distance = distance - stencil_.base;
    for (const Stencil::Side &side : stencil_.sides) distance = distance - side.stride * Polynomial::of(side.index);
    return atDistance(distance, prover, isAlwaysRead);
  }

  Expr eitherWay(const Expr &index, const Expr &atom, const Prover &prover) {
    const Expr choice = asChoice(atom), &test = choice->operands[0];
    std::vector<Expr> values;
    for (const int arm : {1, 2}) {
      Prover inside = prover;
      inside.learn(arm == 1 ? test : negate(test));
      if (inside.holds(-1)) continue;
      const auto takeArm = [&](const Expr &node) { return same(node, atom) ? choice->operands[arm] : node; };
      values.push_back(resolve(transform(index, takeArm), inside, false));
    }
    if (values.empty()) refuse();
    return same(values.front(), values.back()) ? values.front() : select(test, values.front(), values.back());
  }

  Expr atDistance(const Polynomial &distance, const Prover &prover, bool isAlwaysRead) {
    if (const std::optional<Tap> tap = tapAt(distance)) return read(*tap, prover, isAlwaysRead);
    // Where a clamp takes hold, the point is one of a few next to the edge.
    for (const Stencil::Side &side : stencil_.sides) {
      if (!distance.hasAtom(ir::ref(side.index))) continue;
      for (const Polynomial &slack : prover.slacks()) {
        const int64_t sign = slack.coefficientOf(ir::ref(side.index)).value_or(0).asConstant().value_or(0);
        const Polynomial edge = Polynomial::of(side.index) - slack * sign;
        for (int last = 0; last <= kFarthestTap && std::abs(sign) == 1 && Facts::isUniform(edge); ++last)
          if (prover.holds(last - slack)) return nextToEdge(distance, prover, side.index, edge, sign * last);
      }
    }
    refuse();
  }

  /// For points from `edge` to `edge + reach`.
  Expr nextToEdge(const Polynomial &distance, const Prover &prover, const Var &index, const Polynomial &edge,
                  int64_t reach) {
    Expr value;
    for (int64_t step = std::min<int64_t>(reach, 0); step <= std::max<int64_t>(reach, 0); ++step) {
      const Expr position = known_.toExpr(edge + step);
      const Expr isThere = eq(cast(position->type, ir::ref(index)), position);
      Prover inside = prover;
      inside.learn(isThere);
      const Expr here = atDistance(distance.replaced(ir::ref(index), edge + step), inside, false);
      value = value ? select(isThere, here, value) : here;
    }
    return value;
  }

  std::optional<Tap> tapAt(const Polynomial &distance) const {
    std::vector<Polynomial> strides;
    for (const Stencil::Side &side : stencil_.sides)
      if (side.stride != 0) strides.push_back(side.stride);
    const std::optional<Cell> cell = cellAt(distance, strides);
    const auto isFar = [](int64_t steps) { return std::abs(steps) > kFarthestTap; };
    if (!cell || cell->front() != 0 || std::ranges::any_of(*cell, isFar)) return std::nullopt;
    Tap tap{};
    std::copy_backward(cell->begin() + 1, cell->end(), tap.end());
    return tap;
  }

  Expr read(const Tap &tap, const Prover &prover, bool isAlwaysRead) {
    for (size_t position = 0; position < tap.size(); ++position) {
      Stencil::Side &side = stencil_.sides.at(position);
      const int step = tap.at(position);
      side.before = std::max(side.before, -step);
      side.after = std::max(side.after, step);
      const Polynomial point = Polynomial::of(side.index) + step;
      if (step == 0 || prover.holds(step < 0 ? point - side.begin : side.end - 1 - point)) continue;
      // Otherwise nothing says that the element exists.
      if (!isAlwaysRead)
        throw Refusal(concat("some points may read an element of ", stencil_.source->name, " that no step writes"),
                      where_);
      side.beyondBegin = std::max(side.beyondBegin, -step);
      side.beyondEnd = std::max(side.beyondEnd, step);
      leaving.insert(tap);
    }
    return ir::ref(stencil_.taps.try_emplace(tap, makeLocal("tap", stencil_.type)).first->second);
  }

  Facts known_;
  facts::Assumer assumer_;
  Stencil &stencil_;
  Location where_;
  int reads_ = 0;
};

void layOut(Program &work, const Nest &nest, Stencil &stencil) {
  const Product product = productOf(work, nest, stencil.target);
  const Layout &layout = product.layout;
  const int size = sizeOf(stencil.type = product.type);
  if (product.places != std::set<int64_t>{0})
    throw Refusal(concat("a point writes more than one element of ", stencil.target->name));
  const auto inElements = [&](const Polynomial &bytes) {
    if (bytes.content() % size != 0)
      throw Refusal(concat("the rows of ", stencil.target->name, " are found by a pitch in bytes"));
    return bytes.quotient(size);
  };
  stencil.base = inElements(layout.base);
  stencil.sides[0].index = makeLocal("lane", Type::I32);
  auto *side = stencil.sides.end() - nest.axes.size();
  for (const size_t position : layout.order) {
    const Axis &axis = nest.axes[position];
    *side++ = {axis.index, axis.domain.begin, axis.domain.end, inElements(layout.strides[position])};
  }
}

Polynomial distanceOf(const Stencil &stencil, const Tap &tap) {
  return stencil.sides[0].stride * tap[0] + stencil.sides[1].stride * tap[1] + stencil.sides[2].stride * tap[2];
}

void requireRoom(Program &work, Stencil &stencil, std::set<Tap> leaving) {
  const auto require = [&](const Polynomial &value, const char *purpose) {
    if (!work.plan.requireNonNegative(value, purpose)) throw Refusal(concat("it does not hold that ", purpose));
  };
  Polynomial first = stencil.base, last = stencil.base, reach, farthest;
  for (const Stencil::Side &side : stencil.sides) {
    if (side.stride == 0) continue;
    require(side.stride - reach - 1, "the points around the box are not elements of it");
    reach = reach + side.stride * (side.end - side.begin - 1 + std::max(side.beyondBegin, side.beyondEnd));
    first = first + side.stride * side.begin;
    last = last + side.stride * (side.end - 1);
    farthest = farthest + side.stride * (side.end + side.beyondBegin + side.beyondEnd);
  }
  const bool leaves = !leaving.empty();
  leaving.insert(Tap{});
  const auto sampled = [&](const Tap &tap) { return work.plan.onSample(distanceOf(stencil, tap)); };
  const Tap least = std::ranges::min(leaving, {}, sampled), greatest = std::ranges::max(leaving, {}, sampled);
  for (const Tap &tap : leaving) {
    require(distanceOf(stencil, tap) - distanceOf(stencil, least), kNeighbours);
    require(distanceOf(stencil, greatest) - distanceOf(stencil, tap), kNeighbours);
  }
  if (leaves) stencil.hull = {first + distanceOf(stencil, least), last + distanceOf(stencil, greatest)};
  for (const Polynomial &value :
       {first + distanceOf(stencil, least), INT32_MAX - farthest - stencil.base, INT32_MAX - farthest + stencil.base})
    require(value, "an int counts the elements");
}

} // namespace

void writeOutLoopsOver(const Var &source, Block &body) {
  editEachBlock(body, [&](Block &block) {
    Block result;
    for (Stmt &stmt : block) {
      const For *loop = stmt.as<For>();
      const int64_t trips = loop ? tripsOf(*loop).value_or(0) : 0;
      if ((!loop && !stmt.as<While>()) || !mentionedIn({stmt}).contains(source))
        result.push_back(std::move(stmt));
      else if (trips > 0 && trips * std::ssize(loop->body) <= kMostReads)
        append(result, writtenOut(*loop, trips));
      else
        throw Refusal(concat("it reads ", source->name, " in a loop that is long or has no fixed length"),
                      stmt.location);
    }
    block = std::move(result);
  });
}

Stencil stencilOf(Program &work, Nest nest, const Var &source, const Var &target) {
  if (nest.axes.size() < 2 || nest.axes.size() > 3) throw Refusal("its points do not form a plane or a volume");
  Stencil stencil{.source = source, .target = target};
  writeOutLoopsOver(source, nest.body);
  enter(work, nest);
  simplify(work);
  nest.body = work.nest.body;
  layOut(work, nest, stencil);

  TapFinder finder(work, nest, stencil);
  stencil.body = nest.body;
  replaceLoads(stencil.body, source, [&](const LoadSite &site) { return finder.replace(site); });
  if (std::ranges::all_of(stencil.sides, [](const Stencil::Side &side) { return side.halo() == 0; }))
    throw Refusal("its points read no neighbours");
  requireRoom(work, stencil, finder.leaving);

  stencil.result = makeLocal(target->name + "_value", stencil.type);
  editEachStmt(stencil.body, [&](Stmt &stmt) {
    if (stmt.as<Effect>()) throw Refusal("an atomic cannot be made twice", stmt.location);
    if (const auto *store = stmt.as<Store>(); store && store->target->variable == target)
      stmt.node = Assign{stencil.result, store->value};
  });
  return stencil;
}

} // namespace warpsmith::rewrite
