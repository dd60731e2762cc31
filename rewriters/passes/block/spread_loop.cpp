#include "rewriters/passes/block/spread_loop.h"

#include "rewriters/analyses/access.h"
#include "rewriters/analyses/alias.h"
#include "rewriters/analyses/best_term.h"
#include "rewriters/analyses/data_flow.h"
#include "rewriters/analyses/reductions.h"
#include "rewriters/passes/block/unroll.h"
#include "support/text.h"

#include <algorithm>
#include <bit>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int kMostStepsPerChunk = 32;
constexpr int kOrderedStrip = 32;

bool touchesAny(const Stmt &stmt, const VarSet &variables) {
  return anyStmt({stmt}, [&](const Stmt &inner) {
    const Var set = inner.as<Assign>() ? inner.as<Assign>()->variable : declaredBy(inner);
    return (set && variables.contains(set)) ||
           std::ranges::any_of(expressionsOf(inner), [&](const Expr &expr) { return mentions(expr, variables); });
  });
}

class LoopSpreader {
public:
  LoopSpreader(Program &program, const Facts &known, For loop)
      : program_(program), known_(known), loop_(std::move(loop)), local_(declaredIn(loop_.body)),
        steps_(std::clamp(program.schedule.unroll, 1, kMostStepsPerChunk)), lanes_(program.nest.lanesPerPoint()),
        mask_(maskOfSharers(program.nest)) {}

  std::variant<Block, std::string> spread() {
    if (std::string obstacle = memoryObstacle(); !obstacle.empty()) return obstacle;
    findCarried();
    const bool onlyFolds = !ordered_.empty() && !anyNode(loop_.body, isGlobalAccess) &&
                           std::ranges::none_of(changedIn(loop_.body), isMemory);
    const bool isAnyLoop = program_.schedule.sharers > 0;
    if (onlyFolds && !isAnyLoop) return inStrips(loop_);
    if (std::ranges::any_of(ordered_, isMemory)) return "what it stores depends on earlier trips";
    if (std::string obstacle = separateOrdered(loop_.body, parallel_, serial_, {}); !obstacle.empty()) return obstacle;
    if (isAnyLoop && !anyNode(parallel_, isGlobalAccess) &&
        unrolledSize(parallel_, known_) <= 2 * unrolledSize(serial_, known_))
      return "most of its work must stay in order";
    chunksAreFull_ = requireFullChunks();
    return assemble();
  }

private:
  Expr number(int64_t value) const { return integer(loop_.counter->type, value); }

  bool passesElement(const Polynomial &stride, int size) {
    const auto holds = [&](const Polynomial &slack) {
      return Facts::isUniform(slack) && program_.plan.requireNonNegative(slack, "the loop's trips are independent");
    };
    return holds(stride - size) || holds(-stride - size);
  }

  bool takesTermsInAnyOrder(const Var &memory) const {
    const std::vector<const Effect *> atomics = accumulationsInto(loop_.body, memory);
    return areInterchangeable(atomics) &&
           (isInteger(atomics[0]->target->type) || program_.schedule.numerics != Numerics::Exact);
  }

  /// Trips are independent if each has its own element of whatever is written, or their order does not matter.
  std::string memoryObstacle() {
    const VarSet mentioned = mentionedIn(loop_.body);
    VarSet changing = changedIn(loop_.body);
    changing.insert(local_.begin(), local_.end());
    for (const Var &memory : changedIn(loop_.body)) {
      if (!isMemory(memory) || local_.contains(memory)) continue;
      std::optional<Polynomial> own;
      const bool strays =
          memory->storage == Storage::Private || anyNode(loop_.body, [&](const Expr &node) {
            if (node->op != Op::Load || node->variable != memory) return false;
            const Polynomial offset = known_.offsetOf(node), start = offset.replaced(ir::ref(loop_.counter), 0);
            const Polynomial stride = offset.coefficientOf(ir::ref(loop_.counter)).value_or(0);
            if (!own) own = offset;
            return offset != *own || !passesElement(stride, sizeOf(node->type)) || start.mentions(changing) ||
                   start.mentions({loop_.counter}) || std::ranges::any_of(start.atoms(), hasLoad);
          });
      if (strays && !takesTermsInAnyOrder(memory)) return concat("its trips may meet in ", memory->name);
      for (const Var &other : mentioned)
        if (other != memory && !makeDisjoint(program_, memory, other))
          return concat(memory->name, " may overlap ", other->name);
    }
    return "";
  }

  void findCarried() {
    Block branching = loop_.body;
    gatherChoices(branching);
    if (!findBestTerms(branching).empty()) loop_.body = std::move(branching);
    std::vector<BestTerm> searches = findBestTerms(loop_.body);
    for (const Var &variable : changedIn(loop_.body)) {
      const auto keepsIt = [&](const BestTerm &search) { return search.kept.contains(variable); };
      if (isMemory(variable) || local_.contains(variable) || std::ranges::any_of(searches, keepsIt)) continue;
      if (const auto reduction = asReduction(loop_.body, variable, program_.schedule.numerics))
        reductions_.emplace(variable, *reduction);
      else
        ordered_.insert(variable);
    }
    for (const BestTerm &search : searches) searched_.insert(search.kept.begin(), search.kept.end());
    for (size_t before = 0; before != ordered_.size();) {
      before = ordered_.size();
      spreadOrder(loop_.body);
    }
    std::erase_if(reductions_, [&](const auto &entry) { return ordered_.contains(entry.first); });
    for (const BestTerm &search : searches)
      if (!ordered_.contains(search.best)) shareOut(search);
  }

  /// Whether it is a branch whose way no earlier trip decides, so that each side can be split as the body is.
  bool isDivisible(const Stmt &stmt) const {
    const auto *branch = stmt.as<If>();
    const VarSet changed = changedIn(loop_.body);
    const auto isCarried = [&](const Expr &node) {
      const Var &variable = node->variable;
      return variable && (ordered_.contains(variable) || (changed.contains(variable) && !local_.contains(variable)));
    };
    return branch && !anyNode(branch->condition, isCarried) && !touchesAny(stmt, searched_);
  }

  /// Whatever is set along with an ordered variable, or from one, has to keep step with it.
  void spreadOrder(const Block &block) {
    for (const Stmt &stmt : block) {
      if (!touchesAny(stmt, ordered_)) continue;
      if (isDivisible(stmt)) {
        for (const Block *side : blocksOf(stmt)) spreadOrder(*side);
        continue;
      }
      ordered_.merge(setIn({stmt}));
    }
  }

  /// Each lane searches its own trips. The trip that wins among theirs tells which lane has what is to be kept.
  void shareOut(const BestTerm &search) {
    const Type type = integerType(sizeOf(loop_.counter->type), false);
    const Var trip = makeLocal("best_trip", type), leading = makeLocal("leading", search.best->type);
    search.update->push_back(Stmt{Assign{trip, cast(type, ir::ref(loop_.counter)) - cast(type, loop_.begin)}});
    before_.push_back(Stmt{Declare{trip, integer(type, search.takesLast ? 0 : -1)}});

    const Var round = makeLocal("round", Type::I32), other = makeLocal("other", leading->type),
              otherTrip = makeLocal("other_trip", type);
    const Expr distance = asInt(1) << round;
    const Expr wins = either(search.seeksGreatest ? gt(other, leading) : lt(other, leading),
                             both(eq(other, leading), search.takesLast ? gt(otherTrip, trip) : lt(otherTrip, trip)));
    after_.push_back(Stmt{Declare{leading, ir::ref(search.best)}});
    after_.push_back(Stmt{countedLoop(
        round, std::countr_zero<unsigned>(lanes_),
        {shuffle("__shfl_xor_sync", other, ir::ref(leading), distance, mask_),
         shuffle("__shfl_xor_sync", otherTrip, ir::ref(trip), distance, mask_),
         Stmt{If{wins, {Stmt{Assign{leading, ir::ref(other)}}, Stmt{Assign{trip, ir::ref(otherTrip)}}}, {}}}})});
    Expr winningLane = cast(Type::I32, trip % lanes_);
    if (mask_) winningLane = winningLane + (program_.nest.indexAt(Level::Block) * lanes_ & (kWarpSize - 1));
    for (const Var &variable : search.kept) {
      const Var winner = makeLocal("winning_" + variable->name, variable->type);
      after_.push_back(shuffle("__shfl_sync", winner, ir::ref(variable), winningLane, mask_));
      after_.push_back(Stmt{Assign{variable, ir::ref(winner)}});
    }
  }

  /// Terms that are in shared memory already, and their places there.
  using Passed = std::map<Expr, Expr, ByStructure>;

  /// Has the lane of each trip store the term, and returns where the ordered code finds it.
  Expr pass(const Expr &term, Block &parallel, Passed &passed) {
    if (const auto found = passed.find(term); found != passed.end()) return found->second;
    // The groups of one warp read the same slot together, so each starts in another bank.
    const int64_t perGroup = steps_ * lanes_ + (mask_ ? std::max(lanes_, 4) : 0);
    const Var terms = allocateShared(program_, "terms", term->type, threadsPerBlock(program_) / lanes_ * perGroup,
                                     program_.target.largestShared);
    termsFit_ = termsFit_ && terms;
    if (!terms) return term;
    const auto at = [&](const Var &slot) {
      return load(term->type, terms, program_.nest.indexAt(Level::Block) * perGroup + slot, sizeOf(term->type));
    };
    parallel.push_back(Stmt{Store{at(slot_), term}});
    if (!mentions(term, changedIn(loop_.body))) passed[term] = at(orderedSlot_);
    return at(orderedSlot_);
  }

  /// Splits a block. What an ordered statement needs of the others passes through shared memory.
  std::string separateOrdered(const Block &block, Block &parallel, Block &serial, Passed passed) {
    const auto isOwn = [&](const Expr &node) {
      return node->variable && local_.contains(node->variable) && !ordered_.contains(node->variable);
    };
    const auto asTerm = [&](const Expr &part) {
      const bool isWork = hasLoad(part) || anyNode(part, isOwn) || anyNode(part, isCostly);
      return isWork && !mentions(part, ordered_) ? pass(part, parallel, passed) : nullptr;
    };
    for (Stmt stmt : block) {
      if (!touchesAny(stmt, ordered_)) {
        parallel.push_back(std::move(stmt));
        continue;
      }
      if (isDivisible(stmt)) {
        const If &branch = *stmt.as<If>();
        If early{branch.condition}, late{replaceEager(branch.condition, asTerm)};
        std::string obstacle = separateOrdered(branch.then, early.then, late.then, passed);
        if (obstacle.empty()) obstacle = separateOrdered(branch.otherwise, early.otherwise, late.otherwise, passed);
        if (!obstacle.empty()) return obstacle;
        parallel.push_back(Stmt{std::move(early), stmt.location});
        serial.push_back(Stmt{std::move(late), stmt.location});
        continue;
      }
      if (!stmt.as<For>() && !stmt.as<While>())
        for (Expr *slot : expressionsOf(stmt)) *slot = replaceEager(*slot, asTerm);
      Block alone{std::move(stmt)};
      const VarSet written = changedIn(loop_.body);
      const auto readsWritten = [&](const Expr &node) {
        return node->op == Op::Load && written.contains(node->variable);
      };
      const auto isLoop = [](const Stmt &inner) { return inner.as<For>() != nullptr; };
      if (anyNode(alone, readsWritten) || anyStmt(alone, isLoop))
        return "an update whose order matters holds a loop, or reads what the trips store";
      transform(alone, [&](const Expr &node) {
        return node->op == Op::Variable && isOwn(node) ? pass(node, parallel, passed) : node;
      });
      if (!termsFit_) break;
      if (anyNode(alone, isOwn)) return "an update whose order matters reads a trip's own array";
      append(serial, std::move(alone));
    }
    return termsFit_ ? "" : "its terms do not fit in shared memory";
  }

  /// A test on each step is a branch, which keeps the compiler from overlapping the steps.
  bool requireFullChunks() {
    const Polynomial trips = known_.valueOf(loop_.end) - known_.valueOf(loop_.begin);
    const int64_t length = int64_t{steps_} * lanes_;
    if (const auto fixed = trips.asConstant()) return *fixed % length == 0;
    if (program_.schedule.anyAlignment || !Facts::isUniform(trips)) return false;
    const Expr leftOver = hostExpr(trips) % length;
    if (!program_.plan.require(eq(leftOver, 0), "a row is a whole number of chunks")) return false;
    program_.plan.needsAlignedRows = true;
    return true;
  }

  /// A loop over a lane's trips in the chunk. `body` may name `slot_`, `step_` and the counter.
  Stmt overSteps(Block body) const {
    const Expr slot = step_ * lanes_ + program_.nest.indexAt(Level::Warp);
    body.insert(body.begin(), counterAt(slot_));
    if (!chunksAreFull_) body = {Stmt{If{lt(slot_, count_), std::move(body), {}}}};
    body.insert(body.begin(), Stmt{Declare{slot_, slot}});
    return duplicate({Stmt{countedLoop(step_, steps_, std::move(body))}}).front();
  }

  Stmt counterAt(const Var &slot) const { return {Declare{loop_.counter, start_ + cast(start_->type, ir::ref(slot))}}; }

  /// All of a chunk's loads go first, so that they are in flight together.
  Block loadAhead() {
    Block declarations, loads;
    VarSet blocked = changedIn(loop_.body), storedSoFar;
    blocked.insert(local_.begin(), local_.end());
    std::map<Expr, Expr, ByStructure> places;
    const auto early = [&](const Expr &node) -> Expr {
      if (!isGlobalAccess(node) || storedSoFar.contains(node->variable)) return nullptr;
      const Expr index = known_.expand(node->operands[0]);
      if (hasLoad(index) || mentions(index, blocked) || !mentions(index, {loop_.counter})) return nullptr;
      const Expr source = withOperands(node, {index});
      Expr &place = places[source];
      if (place) return place;
      const Var values = makeVariable(
          {.name = node->variable->name + "_ahead", .type = node->type, .storage = Storage::Private, .count = steps_});
      place = load(node->type, values, ir::ref(step_), sizeOf(node->type));
      declarations.push_back(Stmt{Declare{values, nullptr}});
      loads.push_back(Stmt{Store{place, source}});
      return place;
    };
    for (Stmt &stmt : parallel_) {
      for (Expr *slot : stmt.as<While>() ? std::vector<Expr *>() : expressionsOf(stmt))
        if (*slot != targetOf(stmt)) *slot = replaceEager(*slot, early);
      storedSoFar.merge(changedIn({stmt}));
    }
    if (!loads.empty()) declarations.push_back(overSteps(std::move(loads)));
    return declarations;
  }

  Block inStrips(For loop) const {
    loop.unrolling = Unrolling::CompilersChoice;
    For strips = cutIntoStrips(loop, std::min(kOrderedStrip, steps_ * lanes_), known_);
    return {Stmt{std::move(strips)}, Stmt{std::move(loop)}};
  }

  Block assemble() {
    Block before = before_, after = after_;
    const Expr isFirstLane = eq(program_.nest.indexAt(Level::Warp), 0);
    for (const auto &[variable, reduction] : reductions_) {
      letSumWrap(parallel_, variable);
      if (reduction.neutral)
        before.push_back(Stmt{Assign{variable, select(isFirstLane, ir::ref(variable), reduction.neutral)}});
      after.push_back(acrossWarp(variable, reduction.combine, lanes_, mask_));
    }
    const Var chunk = makeLocal("chunk", loop_.counter->type);
    const Expr length = number(steps_ * lanes_), trips = loop_.end - loop_.begin;
    Block body{Stmt{Declare{start_, loop_.begin + chunk * length}},
               Stmt{Declare{count_, cast(Type::I32, chunksAreFull_ ? length : least(loop_.end - start_, length))}}};
    append(body, loadAhead());
    body.push_back(overSteps(std::move(parallel_)));
    if (!serial_.empty()) {
      serial_.insert(serial_.begin(), counterAt(orderedSlot_));
      body.push_back(warpBarrier(mask_));
      append(body, inStrips({orderedSlot_, integer(Type::I32, 0), ir::ref(count_), integer(Type::I32, 1),
                             duplicate(serial_)}));
      body.push_back(warpBarrier(mask_));
    }
    const Expr chunks = (trips - number(1)) / length + number(1);
    before.push_back(Stmt{For{chunk, number(0), chunks, number(1), std::move(body), Unrolling::Never}});
    append(before, std::move(after));
    return {Stmt{If{lt(loop_.begin, loop_.end), std::move(before), {}}}};
  }

  Program &program_;
  const Facts &known_;
  For loop_;
  VarSet local_;
  /// The trips that each lane makes in a chunk.
  int steps_;
  int lanes_;
  /// Null for a whole warp.
  Expr mask_;
  bool chunksAreFull_ = false, termsFit_ = true;
  VarMap<Reduction> reductions_;
  VarSet ordered_, searched_;
  Block before_, parallel_, serial_, after_;
  Var start_ = makeLocal("chunk_start", loop_.counter->type), count_ = makeLocal("chunk_trips", Type::I32);
  Var step_ = makeLocal("step", Type::I32), slot_ = makeLocal("slot", Type::I32),
      orderedSlot_ = makeLocal("slot", Type::I32);
};

} // namespace

std::variant<Block, std::string> spreadLoop(Program &program, const Facts &known, const For &loop) {
  Program trial = program;
  auto result = LoopSpreader(trial, known, loop).spread();
  if (std::holds_alternative<Block>(result)) {
    program.plan = trial.plan;
    program.nest.sharedBytes = trial.nest.sharedBytes;
  }
  return result;
}

} // namespace warpsmith::rewrite
