#include "rewriters/passes/block/load_ahead.h"

#include "rewriters/analyses/alias.h"
#include "rewriters/analyses/data_flow.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Of a thread's 255 registers.
constexpr int64_t kMostWords = 160;

class TripSplitter {
public:
  TripSplitter(Program &program, const Facts &known, const For &loop, const Var &step, int length)
      : program_(program), known_(known), loop_(loop), length_(length), changed_(changedIn(loop.body)),
        local_(declaredIn(loop.body)), slot_(cast(Type::I32, ir::ref(step))), slots_(length), late_(setIn(loop.body)),
        moving_{loop.counter} {}

  SplitTrip split() {
    SplitTrip trip{.work = loop_.body};
    trip.loads = visit(trip.work);
    trip.arrays = std::move(arrays_);
    return trip;
  }

private:
  /// Whether it can be computed before the strip's work.
  bool isEarly(const Expr &expr) const {
    return !anyNode(expr, [&](const Expr &node) {
      if (node->variable && late_.contains(node->variable)) return true;
      return readsTexture(*node) || (isGlobalAccess(node) && !changedNowhere_.contains(node->variable));
    });
  }

  bool isInvariant(const Polynomial &value) const {
    return !value.mentions(changed_) && !value.mentions(local_) && !value.mentions({loop_.counter}) &&
           std::ranges::none_of(value.atoms(), hasLoad);
  }

  /// Whether the store, `nearest` or more trips earlier in the strip, leaves the load's bytes alone.
  bool misses(const Expr &store, const Expr &load, int nearest) const {
    const Polynomial written = known_.offsetOf(store), distance = known_.offsetOf(load) - written;
    const std::optional<Polynomial> slope = written.coefficientOf(ir::ref(loop_.counter));
    if (!slope || !isInvariant(*slope) || !isInvariant(distance) ||
        !isInvariant(written.replaced(ir::ref(loop_.counter), 0)))
      return false;
    const Polynomial stride = *slope * known_.valueOf(loop_.step);
    const std::array gaps{distance + stride * nearest, distance + stride * (length_ - 1)};
    const facts::Assumer byCheck = program_.plan.requiring(known_, "no trip changes what the next ones read");
    const auto holdsForBoth = [&](int sign, int bytes) {
      return known_.assuming(byCheck, [&] {
        return std::ranges::all_of(gaps,
                                   [&](const Polynomial &gap) { return known_.holdsNonNegative(gap * sign - bytes); });
      });
    };
    return holdsForBoth(1, sizeOf(store->type)) || holdsForBoth(-1, sizeOf(load->type));
  }

  bool mayPassStores(const Expr &load) {
    const LaunchPlan before = program_.plan;
    const auto reaches = [&](const Stmt &stmt) {
      const Expr target = targetOf(stmt);
      if (!target) return false;
      if (target->variable != load->variable) return !makeDisjoint(program_, load->variable, target->variable);
      return !known_.assuming(program_.plan.requiring(known_, "indices do not wrap around"),
                              [&] { return misses(target, load, storedSoFar_.contains(target.get()) ? 0 : 1); });
    };
    if (!anyStmt(loop_.body, reaches)) {
      if (!changed_.contains(load->variable)) changedNowhere_.insert(load->variable);
      return true;
    }
    program_.plan = before;
    program_.log.decline(Rewrite::Unroll, concat("a store may change what later trips read of ", load->variable->name));
    return false;
  }

  /// The place that holds the load's value, or the load itself.
  Expr staged(const Expr &original, const Expr &load, Block &loads) {
    const int64_t words = slots_ * std::max(sizeOf(load->type) / 4, 1);
    if (!isEarly(load->operands[0]) || words_ + words > kMostWords || !mayPassStores(original) ||
        !mentions(load, moving_))
      return load;
    words_ += words;
    const Var values = makeVariable(
        {.name = load->variable->name + "_ahead", .type = load->type, .storage = Storage::Private, .count = slots_});
    const Expr place = ir::load(load->type, values, slot_, sizeOf(load->type));
    moving_.insert(values);
    arrays_.push_back(Stmt{Declare{values, nullptr}});
    loads.push_back(Stmt{Store{place, load}});
    return place;
  }

  Expr visit(const Expr &node, Block &loads, bool isPlace = false) {
    std::vector<Expr> operands = node->operands;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (i == 0 || !isLazy(node)) {
        operands[i] = visit(operands[i], loads);
      } else if (isEarly(operands[0])) {
        Block guarded;
        operands[i] = visit(operands[i], guarded);
        const Expr guard = i == 2 || node->op == Op::LogicalOr ? negate(operands[0]) : operands[0];
        if (!guarded.empty()) loads.push_back(Stmt{If{guard, std::move(guarded), {}}});
      }
    }
    const Expr rebuilt = withOperands(node, std::move(operands));
    return isGlobalAccess(node) && !isPlace ? staged(node, rebuilt, loads) : rebuilt;
  }

  /// Each of a short loop's trips has a slot of its own.
  Block visitLoop(For &inner, int64_t trips) {
    const Expr outerSlot = slot_;
    slot_ = slot_ * trips + cast(Type::I32, (inner.counter - inner.begin) / inner.step);
    slots_ *= trips;
    late_.erase(inner.counter);
    noteStores(inner.body);
    For loads = inner;
    loads.body = visit(inner.body);
    slot_ = outerSlot;
    slots_ /= trips;
    return {Stmt{std::move(loads)}};
  }

  void noteStores(const Block &block) {
    forEachStmt(block, [&](const Stmt &stmt) { storedSoFar_.insert(targetOf(stmt).get()); });
  }

  /// Leaves the work in the block, and returns the loads with what they depend on.
  Block visit(Block &block) {
    Block loads;
    for (Stmt &stmt : block) {
      const Block unchanged{stmt};
      const Expr target = targetOf(stmt);
      const Expr *value = stmt.as<Store>() ? &stmt.as<Store>()->value : nullptr;
      for (Expr *slot : expressionsOf(stmt)) *slot = visit(*slot, loads, *slot == target && slot != value);
      if (const auto *declare = stmt.as<Declare>();
          declare && declare->value && !changed_.contains(declare->variable) && isEarly(declare->value)) {
        late_.erase(declare->variable);
        if (mentions(declare->value, moving_)) moving_.insert(declare->variable);
        loads.push_back(stmt);
      } else if (auto *branch = stmt.as<If>(); branch && isEarly(branch->condition)) {
        loads.push_back(Stmt{If{branch->condition, visit(branch->then), visit(branch->otherwise)}});
      } else if (auto *inner = stmt.as<For>(); inner && tripsOf(*inner).value_or(0) > 0) {
        append(loads, visitLoop(*inner, *tripsOf(*inner)));
      }
      noteStores(unchanged);
    }
    return loads;
  }

  Program &program_;
  const Facts &known_;
  const For &loop_;
  int length_;
  VarSet changed_, local_;
  /// The index into an array for the loops around the statement in hand, and how many values it takes.
  Expr slot_;
  int64_t slots_;
  /// Variables that are known only in a trip's work, and those that are known before it and differ between trips.
  VarSet late_, moving_;
  /// Global memory that no store of the loop reaches.
  VarSet changedNowhere_;
  /// The targets that come before the statement in hand, within one trip.
  std::set<const Node *> storedSoFar_;
  Block arrays_;
  int64_t words_ = 0;
};

} // namespace

SplitTrip splitOffLoads(Program &program, const Facts &known, const For &loop, const Var &step, int length) {
  return TripSplitter(program, known, loop, step, length).split();
}

} // namespace warpsmith::rewrite
