#include "rewriters/passes/late/slide.h"

#include "rewriters/analyses/data_flow.h"
#include "rewriters/analyses/reductions.h"
#include "rewriters/core/block_code.h"
#include "rewriters/passes/scalar/simplify.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// One instruction adds three numbers, so a shorter window has little to save.
constexpr int64_t kShortestWindow = 7;

bool isWrittenOut(const For &loop) {
  return loop.unrolling == Unrolling::Full && tripsOf(loop) > 0 && integerValue(loop.step) == 1;
}

/// Slides the windows that every lane of one loop passes through.
class Slider {
public:
  Slider(const For &lanes, const Facts &known)
      : lanes_(lanes), known_(known), ownToLane_(setIn({Stmt{lanes}})), lane_(ir::ref(lanes.counter)) {}

  /// The sums that a lane hands to the next.
  Block carried;

  /// `slot` numbers the trips of the loops between the lanes and this block, of which there are `slots`.
  void visit(Block &block, const Expr &slot, int64_t slots, const VarSet &counters) {
    Block result;
    for (Stmt &stmt : block) {
      auto *loop = stmt.as<For>();
      const int direction = loop && isWrittenOut(*loop) ? directionOf(*loop, counters) : 0;
      if (direction != 0) {
        append(result, slid(*loop, direction, slot, slots));
        continue;
      }
      if (loop && isWrittenOut(*loop)) {
        VarSet inner = counters;
        inner.insert(loop->counter);
        visit(loop->body, slot * *tripsOf(*loop) + cast(Type::I32, loop->counter - loop->begin),
              slots * *tripsOf(*loop), inner);
      }
      result.push_back(std::move(stmt));
    }
    block = std::move(result);
  }

private:
  std::optional<Update> asSum(const Stmt &stmt, const For &window) const {
    std::optional<Update> update = stmt.as<Assign>() ? asUpdate(stmt) : std::nullopt;
    if (!update || update->op != Op::Add || update->testsItself || !isInteger(update->type) ||
        sizeOf(update->type) != 4 || sizeOf(update->place->type) != 4)
      return std::nullopt;
    // Several terms could overflow together where the total does not.
    if (!update->isPlainSum() && !known_.rangeOf(update->term).within({INT32_MIN / 2, INT32_MAX / 2}))
      return std::nullopt;
    const Var &total = update->place->variable;
    const auto usesIt = [&](const Stmt &other) {
      return mentionedIn({other}).contains(total) || setBy(other) == total;
    };
    return std::ranges::count_if(window.body, usesIt) == 1 ? update : std::nullopt;
  }

  /// By how many trips the window's terms move on from one lane to the next: 1, -1, or 0 if they do neither.
  int directionOf(const For &window, VarSet alike) const {
    if (*tripsOf(window) < kShortestWindow || changedIn(window.body).empty()) return 0;
    std::vector<Expr> values;
    for (const Stmt &stmt : window.body) {
      const auto *declare = stmt.as<Declare>();
      if (const std::optional<Update> sum = asSum(stmt, window)) {
        values.push_back(sum->term);
      } else if (!declare || !declare->value) {
        return 0;
      } else if (same(known_.expand(ir::ref(declare->variable)), ir::ref(declare->variable))) {
        values.push_back(declare->value);
        alike.insert(declare->variable);
      }
    }
    for (const int direction : {1, -1}) {
      const auto moves = [&](const Expr &value) { return movesOn(known_.expand(value), window, direction, alike); };
      if (std::ranges::all_of(values, moves)) return direction;
    }
    return 0;
  }

  /// Whether the next lane has the same value `direction` trips earlier.
  bool movesOn(const Expr &node, const For &window, int direction, const VarSet &alike) const {
    if (node->variable && !alike.contains(node->variable) && ownToLane_.contains(node->variable)) return false;
    const auto moves = [&](const Expr &part) { return movesOn(part, window, direction, alike); };
    if (node->op != Op::Load) return std::ranges::all_of(node->operands, moves);
    // Other threads, or stores through other pointers, may change the rest.
    if (node->variable->storage != Storage::Private && node->variable->storage != Storage::Table) return false;
    const Expr trip = ir::ref(window.counter);
    const Polynomial offset = known_.offsetOf(node);
    const Polynomial next = offset.replaced(lane_, Polynomial::of(lanes_.counter) + 1)
                                .replaced(trip, Polynomial::of(window.counter) - direction);
    return next == offset && std::ranges::all_of(offset.atoms(), [&](const Expr &atom) {
             return same(atom, lane_) || same(atom, trip) || moves(atom);
           });
  }

  Block slid(const For &window, int direction, const Expr &slot, int64_t slots) {
    VarMap<Expr> places;
    Block cleared, added;
    for (const Var &total : changedIn(window.body)) {
      const std::string name = total->name + "_sliding";
      const Var sums =
          slots == 1 ? makeLocal(name, Type::U32)
                     : makeVariable({.name = name, .type = Type::U32, .storage = Storage::Private, .count = slots});
      const Expr place = places[total] = slots == 1 ? ir::ref(sums) : load(Type::U32, sums, slot, sizeOf(Type::U32));
      carried.push_back(Stmt{Declare{sums, slots == 1 ? integer(Type::U32, 0) : nullptr}});
      cleared.push_back(assignmentTo(place, integer(Type::U32, 0)));
      added.push_back(Stmt{Assign{total, cast(total->type, cast(Type::U32, ir::ref(total)) + place)}});
    }
    const auto tripWith = [&](Op op) {
      Block body = window.body;
      for (Stmt &stmt : body) {
        const std::optional<Update> sum = asSum(stmt, window);
        if (!sum) continue;
        const Expr &place = places.at(sum->place->variable);
        stmt = assignmentTo(place, binary(op, place, cast(Type::U32, sum->term)));
      }
      return body;
    };
    const auto tripAt = [&](const Expr &counter, Op op) {
      Block body = tripWith(op);
      substitute(body, {{window.counter, counter}});
      return duplicate(body);
    };
    For whole = window;
    whole.body = tripWith(Op::Add);
    cleared.push_back(Stmt{std::move(whole)});
    Block moved = tripAt(direction > 0 ? window.end - 1 : window.begin, Op::Add);
    append(moved, tripAt(direction > 0 ? window.begin - 1 : window.end, Op::Sub));
    added.insert(added.begin(), Stmt{If{eq(lane_, lanes_.begin), std::move(cleared), std::move(moved)}});
    return added;
  }

  const For &lanes_;
  const Facts &known_;
  VarSet ownToLane_;
  Expr lane_;
};

} // namespace

void slideSums(Program &program) {
  const Facts known = program.facts();
  bool hasSlid = false;
  editEachBlock(program.nest.body, [&](Block &block) {
    Block result;
    for (Stmt &stmt : block) {
      auto *lanes = stmt.as<For>();
      if (lanes && program.nest.isLane(lanes->counter) && isWrittenOut(*lanes) && tripsOf(*lanes) > 1) {
        Slider slider(*lanes, known);
        slider.visit(lanes->body, asInt(0), 1, {});
        hasSlid |= !slider.carried.empty();
        append(result, std::move(slider.carried));
      }
      result.push_back(std::move(stmt));
    }
    block = std::move(result);
  });
  if (!hasSlid) return;
  program.log.note(Rewrite::Separate, "sliding");
  simplify(program);
}

} // namespace warpsmith::rewrite
