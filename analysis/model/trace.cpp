#include "analysis/model/trace.h"

#include "analysis/ir/walk.h"
#include "analysis/model/thread_state.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace warpsmith::model {
namespace {

using namespace ir;

constexpr int64_t kMaxSteps = 200'000;
/// The trip count assumed where data decides it.
constexpr double kAssumedTrips = 8;
/// A loop whose end cannot be predicted is followed this far, which sees out any that halves or doubles.
constexpr int64_t kMaxUnpredictedTrips = 72;
/// One that data may have ended already is followed only for so many steps.
constexpr int64_t kMaxDoubtfulSteps = 5'000;
constexpr int64_t kMaxUnrolledTrips = 64;
constexpr double kLoopSetup = 5;
constexpr double kLoopStep = 3;
/// nvcc unrolls an innermost counted loop by this factor.
constexpr double kPartialUnroll = 4;

/// Runs of iterations at the start, in the middle and at the end of a loop. The middle one stands for the gaps too.
struct LoopPlan {
  struct Run {
    int64_t skipBefore = 0;
    int64_t trips = 0;
    double weight = 1;
  };
  std::array<Run, 3> runs;

  LoopPlan(int64_t trips, int64_t allowed) {
    runs[0].trips = trips;
    if (trips <= allowed) return;
    const int64_t end = std::max<int64_t>(1, allowed / 4), middle = allowed - 2 * end, skipped = trips - allowed;
    runs = {{{0, end, 1},
             {skipped / 2, middle, static_cast<double>(skipped + middle) / static_cast<double>(middle)},
             {skipped - skipped / 2, end, 1}}};
  }
};

Scalar advanced(Scalar start, Scalar step, int64_t times) {
  const uint64_t distance = static_cast<uint64_t>(step.bits) * static_cast<uint64_t>(times);
  return Scalar::ofInteger(start.type, static_cast<int64_t>(static_cast<uint64_t>(start.bits) + distance));
}

class Interpreter {
public:
  Interpreter(const Regions &regions, const Sample &sample, const Point &thread, const TraceOptions &options)
      : regions_(regions), state_(sample, thread, options), compiled_(options.compiled),
        allowance_(options.iterations) {}

  Trace run(const Block &body) {
    execute(body);
    return std::move(state_.trace);
  }

private:
  bool stopped() const { return broke_ || state_.steps() > kMaxSteps; }
  void spend(double instructions) { state_.trace.control += instructions * state_.context.weight; }

  void execute(const Block &block) {
    for (const Stmt &stmt : block) {
      if (stopped()) return;
      state_.context.stmt = &stmt;
      std::visit([&](const auto &node) { execute(node, stmt); }, stmt.node);
    }
  }

  void execute(const Declare &declare, const Stmt &) {
    if (isMemory(declare.variable))
      state_.declareArray(declare.variable);
    else if (declare.value)
      state_.set(declare.variable, state_.evaluate(declare.value));
  }
  void execute(const Assign &assign, const Stmt &) { state_.set(assign.variable, state_.evaluate(assign.value)); }
  void execute(const Store &store, const Stmt &) { state_.store(store.target, state_.evaluate(store.value)); }
  void execute(const Effect &effect, const Stmt &) { state_.perform(effect); }
  void execute(const Transfer &transfer, const Stmt &) { state_.transfer(transfer); }
  void execute(const Break &, const Stmt &) { broke_ = true; }

  void blur(const Region &region, Knowledge knowledge) {
    for (const Var &variable : region.changed) state_.blur(variable, knowledge);
  }

  void execute(const If &branch, const Stmt &stmt) {
    const Value condition = state_.evaluate(branch.condition);
    const Region &region = regions_.at(&stmt);
    // Short branches become predicates.
    if (condition.knowledge != Knowledge::Constant) spend(0.5);
    if (condition.known()) {
      execute(condition.scalar.bits ? branch.then : branch.otherwise);
      if (compiled_ && condition.knowledge != Knowledge::Constant) blur(region, Knowledge::Known);
      return;
    }
    const bool wasCertain = std::exchange(state_.context.certain, false);
    for (const Block *side : {&branch.then, &branch.otherwise}) {
      execute(*side);
      broke_ = false;
      blur(region, Knowledge::Foreign);
    }
    // After a break that may have been taken, the rest of the loop is uncertain too.
    state_.context.certain = wasCertain && !region.breaks;
  }

  /// How many iterations of this loop to run, leaving a like share for each level inside it.
  int64_t allowedTrips(const Region &region) const {
    return std::max<int64_t>(3, std::llround(std::pow(allowance_, 1.0 / region.loopDepth)));
  }

  /// Runs a loop's body once. `traced` is how many of its iterations are run in all.
  void iterate(const Stmt &loop, const Block &body, int64_t ordinal, double weight, int64_t traced) {
    const Context outer = state_.context;
    const double allowance = std::exchange(allowance_, std::max(1.0, allowance_ / static_cast<double>(traced)));
    state_.context.iteration = mix(mix(outer.iteration, reinterpret_cast<uintptr_t>(&loop)), ordinal);
    state_.context.weight *= weight;
    execute(body);
    allowance_ = allowance;
    state_.context = {&loop, outer.iteration, outer.weight, state_.context.certain};
  }

  void skip(const Block &body, const Region &region, int64_t trips) {
    if (trips == 0) return;
    // The trips on either side of the gap do not share a phase.
    forEachStmt(body, [&](const Stmt &stmt) {
      if (stmt.as<Effect>()) state_.synchronize(*stmt.as<Effect>());
    });
    for (const Induction &induction : region.inductions) {
      const Value step = state_.evaluate(induction.step), now = state_.get(induction.variable);
      state_.set(induction.variable,
                 {advanced(now.scalar, step.scalar, induction.subtracts ? -trips : trips),
                  std::max({now.knowledge, step.knowledge, Knowledge::Known}), state_.freshSymbol()});
    }
    blur(region, Knowledge::Data);
  }

  /// What a loop that stays rolled carries from one iteration to the next is no constant.
  void carry(const Region &region) {
    if (!compiled_) return;
    blur(region, Knowledge::Known);
    for (const Induction &induction : region.inductions) state_.blur(induction.variable, Knowledge::Known);
  }

  /// After an unknown number of iterations.
  void forget(const Region &region) {
    blur(region, Knowledge::Foreign);
    for (const Induction &induction : region.inductions) state_.blur(induction.variable, Knowledge::Foreign);
  }

  /// One iteration stands for all those of a loop whose length is data.
  void iterateBlindly(const Stmt &loop, const Block &body) {
    const Region &region = regions_.at(&loop);
    state_.context.certain = false;
    forget(region);
    spend(kLoopStep * kAssumedTrips);
    iterate(loop, body, -1, kAssumedTrips, 1);
    forget(region);
  }

  int64_t tripsOf(Scalar begin, Scalar end, Scalar step) {
    const bool empty = begin.type == Type::U64 ? static_cast<uint64_t>(begin.bits) >= static_cast<uint64_t>(end.bits)
                                               : begin.bits >= end.bits;
    if (empty) return 0;
    const uint64_t distance = static_cast<uint64_t>(end.bits) - static_cast<uint64_t>(begin.bits);
    if (step.bits > 0 && distance <= INT64_MAX) return static_cast<int64_t>((distance - 1) / step.bits) + 1;
    state_.trace.undefined |= state_.context.certain;
    return 1;
  }

  void execute(const For &loop, const Stmt &stmt) {
    const Value begin = state_.evaluate(loop.begin), end = state_.evaluate(loop.end), step = state_.evaluate(loop.step);
    const Knowledge bounds = std::max({begin.knowledge, end.knowledge, step.knowledge});
    if (bounds > Knowledge::Known) {
      const bool wasCertain = state_.context.certain;
      state_.set(loop.counter, {begin.scalar, std::max(begin.knowledge, Knowledge::Known), state_.freshSymbol()});
      iterateBlindly(stmt, loop.body);
      state_.context.certain = wasCertain;
      return;
    }
    const Region &region = regions_.at(&stmt);
    const int64_t trips = tripsOf(begin.scalar, end.scalar, step.scalar), allowed = allowedTrips(region);
    const bool unrolled = bounds == Knowledge::Constant && loop.unrolling != Unrolling::Never &&
                          (trips <= kMaxUnrolledTrips || loop.unrolling == Unrolling::Full);
    const bool partly = region.loopDepth == 1 && loop.unrolling != Unrolling::Never && trips >= 4;
    if (!unrolled) spend(kLoopSetup + kLoopStep * static_cast<double>(trips) / (partly ? kPartialUnroll : 1));
    if (!unrolled) carry(region);
    int64_t trip = 0, ordinal = 0;
    for (const LoopPlan::Run &run : LoopPlan(trips, allowed).runs) {
      skip(loop.body, region, run.skipBefore);
      trip += run.skipBefore;
      for (const int64_t last = trip + run.trips; trip < last && !stopped(); ++trip) {
        const Scalar counter = advanced(begin.scalar, step.scalar, trip);
        state_.set(loop.counter, unrolled ? Value{counter, Knowledge::Constant, mix(counter.bits, 3)}
                                          : Value{counter, Knowledge::Known, state_.freshSymbol()});
        iterate(stmt, loop.body, ordinal++, run.weight, std::min(trips, allowed));
      }
    }
  }

  /// The difference between the two sides of a loop's test, if it is a comparison of known integers.
  std::optional<double> gapOf(const Expr &condition) {
    if (!isComparison(condition->op) || !isInteger(condition->operands[0]->type)) return std::nullopt;
    const Value left = state_.evaluate(condition->operands[0]), right = state_.evaluate(condition->operands[1]);
    if (!left.known() || !right.known()) return std::nullopt;
    return right.scalar.asDouble() - left.scalar.asDouble();
  }

  /// The iterations that surely remain if the last three gaps close at a steady rate.
  static std::optional<int64_t> predictTrips(const std::vector<double> &gaps) {
    if (gaps.size() < 3) return std::nullopt;
    const double now = gaps.back(), rate = now - gaps[gaps.size() - 2];
    const bool steady = rate == gaps[gaps.size() - 2] - gaps[gaps.size() - 3];
    if (!steady || rate == 0 || -now / rate < 0 || -now / rate > 0x1p62) return std::nullopt;
    return static_cast<int64_t>(-now / rate);
  }

  /// Tests the condition and runs the body. Returns whether the loop goes on.
  bool advance(const While &loop, const Stmt &stmt, int64_t ordinal, double weight) {
    const Value condition = state_.evaluate(loop.condition);
    if (!condition.known()) {
      iterateBlindly(stmt, loop.body);
      return false;
    }
    if (!condition.scalar.bits) return false;
    if (condition.knowledge != Knowledge::Constant) {
      spend(2 * weight);
      carry(regions_.at(&stmt));
    }
    iterate(stmt, loop.body, ordinal, weight, allowedTrips(regions_.at(&stmt)));
    return !stopped();
  }

  /// Runs a sample of the next `trips` iterations. Returns whether the loop goes on.
  bool advanceBy(const While &loop, const Stmt &stmt, int64_t trips, int64_t &ordinal) {
    const Region &region = regions_.at(&stmt);
    for (const LoopPlan::Run &run : LoopPlan(trips, allowedTrips(region)).runs) {
      skip(loop.body, region, run.skipBefore);
      // A skipped iteration may have left the loop.
      if (run.skipBefore > 0 && region.breaks) state_.context.certain = false;
      for (int64_t trip = 0; trip < run.trips; ++trip)
        if (!advance(loop, stmt, ordinal++, run.weight)) return false;
    }
    return true;
  }

  void execute(const While &loop, const Stmt &stmt) {
    const bool wasCertain = state_.context.certain;
    std::vector<double> gaps;
    bool goesOn = true;
    const int64_t lastStep = regions_.at(&stmt).breaks ? state_.steps() + kMaxDoubtfulSteps : kMaxSteps;
    for (int64_t ordinal = 0, tested = 0; goesOn && tested < kMaxUnpredictedTrips; ++tested) {
      if (!state_.context.certain && state_.steps() > lastStep) break;
      if (const auto gap = gapOf(loop.condition)) gaps.push_back(*gap);
      const auto trips = predictTrips(gaps);
      if (trips) gaps.clear();
      goesOn = advanceBy(loop, stmt, std::max<int64_t>(1, trips.value_or(1)), ordinal);
    }
    const bool stuck = goesOn && gaps.size() > 1 && gaps.front() == gaps.back() && !regions_.at(&stmt).breaks;
    state_.trace.undefined |= stuck && wasCertain;
    if (goesOn || state_.context.certain != wasCertain || (!wasCertain && regions_.at(&stmt).breaks))
      forget(regions_.at(&stmt));
    state_.context.certain = wasCertain;
    broke_ = false;
  }

  const Regions &regions_;
  ThreadState state_;
  bool compiled_;
  double allowance_;
  bool broke_ = false;
};

} // namespace

Trace Tracer::run(const Sample &sample, const Point &thread, const TraceOptions &options) const {
  return Interpreter(regions_, sample, thread, options).run(kernel_.body);
}

} // namespace warpsmith::model
