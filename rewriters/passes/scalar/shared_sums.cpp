#include "rewriters/passes/scalar/shared_sums.h"

#include "rewriters/analyses/alias.h"
#include "rewriters/analyses/stretch.h"
#include "rewriters/analyses/sum_order.h"
#include "rewriters/passes/scalar/shuffle.h"
#include "rewriters/passes/scalar/simplify.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

const Effect *asSum(const Stmt &stmt) {
  const auto *atomic = stmt.as<Effect>();
  return atomic && atomic->name == "atomicAdd" && !atomic->result ? atomic : nullptr;
}

Expr threadIndex() { return builtin(Op::ThreadIdx, 0); }

/// An atomic that adds a shared cell to global memory, with all names spelled out.
struct Flush {
  Expr cell, target;
  std::vector<Expr> conditions;
  /// What tells the threads and trips that make it apart: threadIdx.x, or a counter that strides over the block.
  Expr position;
  /// That of such a counter.
  Expr end;
  /// Whether it is left out for a total of zero, and for one that is not positive.
  bool skipsZero = false, needsPositiveTotal = false;
  /// If one thread alone makes it, that thread. Otherwise the cell's number is the position plus `shift`.
  std::optional<int64_t> onlyThread;
  int64_t shift = 0;
};

/// Reads what follows the last barrier.
class FlushReader {
public:
  FlushReader(const Facts &known, uint32_t threads) : known_(known), threads_(threads) {}

  std::vector<Flush> flushes;

  /// False if the block does anything else.
  bool read(const Block &block, const Flush &around) {
    return std::ranges::all_of(block, [&](const Stmt &stmt) { return read(stmt, around); });
  }

private:
  Expr spelledOut(const Expr &expr) const { return known_.expand(substitute(expr, names_)); }

  bool read(const Stmt &stmt, Flush flush) {
    if (const auto *declare = stmt.as<Declare>()) {
      if (declare->value) names_[declare->variable] = spelledOut(declare->value);
      return declare->value != nullptr;
    }
    if (const auto *branch = stmt.as<If>()) {
      addConditions(spelledOut(branch->condition), flush);
      return branch->otherwise.empty() && read(branch->then, flush);
    }
    if (const auto *loop = stmt.as<For>()) {
      const Expr end = spelledOut(loop->end);
      const auto isThreadIndex = [](const Expr &node) { return node->op == Op::ThreadIdx; };
      const auto variesByThread = [&](const Expr &test) { return anyNode(test, isThreadIndex); };
      if (!same(flush.position, threadIndex()) || known_.valueOf(loop->begin) != Polynomial::of(threadIndex()) ||
          integerValue(loop->step) != threads_ || variesByThread(end) ||
          std::ranges::any_of(flush.conditions, variesByThread))
        return false;
      flush.position = ir::ref(loop->counter);
      flush.end = end;
      flush.conditions.push_back(lt(flush.position, end));
      return read(loop->body, flush);
    }
    const Effect *atomic = asSum(stmt);
    if (!atomic) return false;
    flush.target = spelledOut(atomic->target);
    flush.cell = spelledOut(atomic->arguments[0]);
    if (!isGlobalAccess(flush.target) || !isSharedAccess(flush.cell) || flush.cell->unit != sizeOf(flush.cell->type))
      return false;
    dropTestsOfTotal(flush);
    flushes.push_back(std::move(flush));
    return isStable(flushes.back()) && findCells(flushes.back());
  }

  static void addConditions(const Expr &condition, Flush &flush) {
    if (condition->op != Op::LogicalAnd) return flush.conditions.push_back(condition);
    for (const Expr &part : condition->operands) addConditions(part, flush);
  }

  static void dropTestsOfTotal(Flush &flush) {
    const auto testsTotal = [&](const Expr &test) {
      if (test->op == Op::Ne) return same(test->operands[0], flush.cell) && isZero(test->operands[1]);
      const std::optional<Ordering> order = asOrdering(test);
      const bool isPositive = order && order->isStrict && isZero(order->lesser) && same(order->greater, flush.cell);
      flush.needsPositiveTotal |= isPositive;
      return isPositive;
    };
    flush.skipsZero = std::erase_if(flush.conditions, testsTotal) > 0;
  }

  /// Whether any thread can work out where the cell goes.
  bool isStable(const Flush &flush) const {
    std::vector<Expr> parts = flush.conditions;
    parts.insert(parts.end(), {flush.target->operands[0], flush.cell->operands[0]});
    return std::ranges::none_of(parts, [&](const Expr &part) {
      return anyNode(part, [&](const Expr &node) {
        const bool isLocal = node->op == Op::Variable && node->variable->storage == Storage::Local;
        return node->op == Op::Load || ((isLocal || node->op == Op::ThreadIdx) && !same(node, flush.position));
      });
    });
  }

  bool findCells(Flush &flush) const {
    const Expr &index = flush.cell->operands[0];
    if (!same(flush.position, threadIndex())) {
      const std::optional<int64_t> shift = (known_.valueOf(index) - Polynomial::of(flush.position)).asConstant();
      flush.shift = shift.value_or(0);
      return shift.has_value();
    }
    std::set<int64_t> senders, shifts;
    for (int thread = 0; std::cmp_less(thread, threads_); ++thread) {
      const auto valueOf = [&](const Expr &expr) { return valueForThread(expr, thread, {threads_, 1, 1}, known_); };
      if (std::ranges::any_of(flush.conditions, [&](const Expr &test) { return valueOf(test) == 0; })) continue;
      const std::optional<int64_t> cell = valueOf(index);
      if (!cell) return false;
      senders.insert(thread);
      shifts.insert(*cell - thread);
    }
    if (shifts.size() != 1) return false;
    flush.shift = *shifts.begin();
    if (senders.size() == 1) flush.onlyThread = *senders.begin();
    flush.conditions.push_back(le(threadIndex(), *senders.rbegin()));
    return true;
  }

  const Facts &known_;
  uint32_t threads_;
  VarMap<Expr> names_;
};

/// What the flush would add of a term that went to this cell.
Stmt sent(const Flush &flush, const Effect &sum) {
  const Expr position = cast(Type::I64, sum.target->operands[0]) - flush.shift;
  const Expr sender = cast(flush.position->type, flush.onlyThread ? integer(Type::I64, *flush.onlyThread) : position);
  const auto forSender = [&](const Expr &expr) {
    return transform(expr, [&](const Expr &node) { return same(node, flush.position) ? sender : node; });
  };
  Expr isSent = flush.onlyThread ? eq(position, *flush.onlyThread) : ge(position, 0);
  for (const Expr &condition : flush.conditions) isSent = both(isSent, forSender(condition));
  if (isFloat(flush.cell->type) && flush.skipsZero) isSent = both(isSent, ne(sum.arguments[0], 0));
  Effect global = sum;
  global.target = forSender(flush.target);
  global.isPartOfTotal = true;
  return {If{isSent, {Stmt{std::move(global)}}, {}}};
}

/// The flush as that thread of the block makes it, if its cells are as they were cleared.
Stmt sentWhenClear(const Flush &flush, const Expr &thread, uint32_t threads) {
  Expr isSent = boolean(true);
  for (const Expr &condition : flush.conditions) isSent = both(isSent, condition);
  Effect zero{EffectKind::Atomic, "atomicAdd", nullptr, flush.target, {constant({flush.cell->type, 0})}};
  zero.isPartOfTotal = true;
  const Stmt send{std::move(zero)};
  Block code{Stmt{If{isSent, {send}, {}}}};
  const Var counter = makeLocal("cell", flush.position->type);
  const Expr position = flush.end ? ir::ref(counter) : thread;
  transform(code, [&](const Expr &node) { return same(node, flush.position) ? position : node; });
  if (!flush.end) return code.front();
  return {For{counter, cast(counter->type, thread), flush.end, integer(counter->type, threads), code}};
}

class SumSender {
public:
  SumSender(Program &program, const std::vector<size_t> &barriers)
      : program_(program), known_(program.facts()), clearing_(partOf(0, barriers[0])),
        summing_(partOf(barriers[0] + 1, barriers[1])), flushing_(partOf(barriers[1] + 1, program.nest.body.size())) {}

  /// Returns why not, or nothing.
  std::string run() {
    FlushReader reader(known_, program_.plan.sample.block[0]);
    if (!reader.read(flushing_, {.position = threadIndex()}) || reader.flushes.empty())
      return "its sums are not just added to global memory, each cell by one thread";
    if (!dropClearing()) return "it does more before its sums than to clear them";
    const bool onlySums = !anyStmt(summing_, [&](const Stmt &stmt) {
      const Effect *sum = asSum(stmt);
      if (sum && isSharedAccess(sum->target))
        return !suits(*sum, reader.flushes) || anyNode(sum->target->operands[0], isSharedAccess) ||
               anyNode(sum->arguments[0], isSharedAccess);
      return std::ranges::any_of(expressionsOf(stmt), [](const Expr &expr) { return anyNode(expr, isSharedAccess); });
    });
    if (!onlySums) return "it uses shared memory for more than sums that may be sent one by one";
    for (const Flush &flush : reader.flushes)
      if (std::string obstacle = whyNotEarlier(flush); !obstacle.empty()) return obstacle;
    editEachBlock(summing_, [&](Block &block) {
      Block result;
      for (Stmt &stmt : block) {
        const Effect *sum = asSum(stmt);
        if (!sum || !isSharedAccess(sum->target)) {
          result.push_back(std::move(stmt));
          continue;
        }
        for (const Flush &flush : reader.flushes)
          if (flush.cell->variable == sum->target->variable) result.push_back(sent(flush, *sum));
      }
      block = std::move(result);
    });
    for (const Flush &flush : reader.flushes)
      if (isExactFloatSum(flush) && !flush.skipsZero) sendStart(flush);
    append(program_.nest.body = std::move(clearing_), std::move(summing_));
    return "";
  }

private:
  Block partOf(size_t begin, size_t end) const {
    const Block &body = program_.nest.body;
    return {body.begin() + static_cast<ptrdiff_t>(begin), body.begin() + static_cast<ptrdiff_t>(end)};
  }

  /// A cell that is not cleared has no value to keep.
  bool dropClearing() {
    editEachBlock(clearing_, [](Block &block) {
      std::erase_if(block, [](const Stmt &stmt) {
        return stmt.as<Store>() && isSharedAccess(targetOf(stmt)) && isZero(stmt.as<Store>()->value);
      });
    });
    return !anyNode(clearing_, isSharedAccess) && std::ranges::none_of(changedIn(clearing_), isGlobal);
  }

  bool suits(const Effect &sum, const std::vector<Flush> &flushes) const {
    return std::ranges::all_of(flushes, [&](const Flush &flush) {
      if (flush.cell->variable != sum.target->variable) return true;
      const Type type = flush.cell->type;
      const bool isCount = isInteger(type) && (!isSigned(type) || integerValue(sum.arguments[0]) == 1);
      return sum.target->type == type && sum.target->unit == flush.cell->unit && (isCount || !flush.needsPositiveTotal);
    });
  }

  bool isExactFloatSum(const Flush &flush) const {
    return isFloat(flush.cell->type) && program_.schedule.numerics == Numerics::Exact;
  }

  /// The +0 that a cell starts from changes a total of -0, so it is sent too, once or more.
  void sendStart(const Flush &flush) {
    const uint32_t threads = program_.plan.sample.block[0];
    // A loop over the grid becomes a nest only if nothing follows it.
    if (auto *loop = summing_.empty() ? nullptr : summing_.back().as<For>();
        loop && flush.onlyThread && requireFirstTrip(*loop)) {
      loop->body.insert(loop->body.begin(), sentWhenClear(flush, integer(Type::U32, *flush.onlyThread), threads));
      return;
    }
    const Expr thread = builtin(Op::BlockIdx, 0) * threads + threadIndex();
    summing_.push_back({If{lt(thread, threads), {sentWhenClear(flush, thread, threads)}, {}}});
  }

  bool requireFirstTrip(const For &loop) {
    const Expr ofFirstThread = transform(known_.expand(lt(loop.begin, loop.end)), [](const Expr &node) {
      const bool isPosition = (node->op == Op::ThreadIdx || node->op == Op::BlockIdx) && node->dimension == 0;
      return isPosition ? integer(node->type, 0) : node;
    });
    return program_.plan.require(ofFirstThread, "its sum has a term");
  }

  std::string whyNotEarlier(const Flush &flush) {
    const Var &total = flush.target->variable;
    VarSet others = mentionedIn(summing_);
    others.merge(mentionedIn(clearing_));
    for (const Var &other : others)
      if (!makeDisjoint(program_, total, other)) return concat(total->name, " may overlap ", other->name);
    // The first barrier also kept what the threads read before it from their later stores.
    for (const Var &read : mentionedIn(clearing_))
      for (const Var &written : changedIn(summing_))
        if (isGlobal(read) && !makeDisjoint(program_, read, written))
          return concat("a barrier matters if ", written->name, " overlaps ", read->name);
    if (!isExactFloatSum(flush)) return "";
    const auto picksBlocks = [](const Expr &expr) {
      return anyNode(expr, [](const Expr &node) { return node->op == Op::BlockIdx && node->dimension == 0; });
    };
    const bool hasNoOrder = !picksBlocks(flush.target) && std::ranges::none_of(flush.conditions, picksBlocks) &&
                            requireContention(program_, Polynomial::of(builtin(Op::GridDim, 0)));
    return hasNoOrder ? "" : "too few blocks add to its sums of floats for their order to vary";
  }

  Program &program_;
  Facts known_;
  Block clearing_, summing_, flushing_;
};

} // namespace

void sendSharedSums(Program &program) {
  const auto isSharedSum = [](const Stmt &stmt) { return asSum(stmt) && isSharedAccess(targetOf(stmt)); };
  const BlockSides &sides = program.plan.sample.block;
  if (!anyStmt(program.nest.body, isSharedSum) || sides[1] * sides[2] != 1) return;
  std::optional<Program> fixed = withTracedBlock(program);
  if (!fixed) return;
  const Block &body = fixed->nest.body;
  const std::vector<size_t> barriers = phaseBoundaries(body);
  if (barriers.size() != 2 || !isBarrier(body[barriers[0]]) || !isBarrier(body[barriers[1]])) return;
  std::vector<std::string> arrays;
  for (const Var &variable : mentionedIn(body))
    if (variable->storage == Storage::Shared) arrays.push_back(variable->name);
  if (const std::string obstacle = SumSender(*fixed, barriers).run(); !obstacle.empty())
    return program.log.decline(Rewrite::Unstage, obstacle);
  simplify(*fixed);
  fixed->log.note(Rewrite::Unstage, "sums in " + join(arrays, " "));
  program = std::move(*fixed);
}

bool hasGatheredItsFloats(const Program &program) {
  return !anyStmt(program.nest.body, [](const Stmt &stmt) {
    const auto *atomic = stmt.as<Effect>();
    return atomic && atomic->isPartOfTotal && atomic->target->type == Type::F32;
  });
}

} // namespace warpsmith::rewrite
