#include "rewriters/passes/scalar/specialize.h"

#include "rewriters/passes/scalar/simplify.h"
#include "support/text.h"

#include "rewriters/analyses/phases.h"
#include <algorithm>
#include <llvm/Support/MathExtras.h>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kLargestTripCount = 256;
/// Above this, a stride between threads or a limit on them is a size of the problem.
constexpr int64_t kLargestFactor = 16;
/// A row of a known length up to this can stay in registers.
constexpr int64_t kLongestKeptRow = 32;
constexpr const char *kSpecialised = "the launch is the one that the kernel was specialised for";

bool isThreadIndex(const Expr &node) { return node->op == Op::ThreadIdx || node->op == Op::BlockIdx; }

/// How a body uses its parameters.
class Uses {
public:
  explicit Uses(const Program &program) : known_(program.facts()), sample_(program.plan.sample) {
    forEachStmt(program.nest.body, [&](const Stmt &stmt) {
      if (const auto *loop = stmt.as<For>()) noteLoop(*loop);
    });
    forEachNode(program.nest.body, [&](const Expr &node) { noteNode(node); });
  }

  bool isWorthFixing(const Var &parameter, int64_t value) const {
    if (std::abs(value) > kLargestTripCount) return false;
    // A limit on the threads is a size unless it is far smaller than their number, as a radius is.
    const auto limited = fewestThreadsLimited_.find(parameter);
    if (limited != fewestThreadsLimited_.end() && value * 4 >= limited->second) return false;
    if (scalesThreads_.contains(parameter))
      return value <= (boundsKeptRow_.contains(parameter) ? kLongestKeptRow : kLargestFactor);
    return boundsLoop_.contains(parameter);
  }

private:
  void collect(const Expr &expr, VarSet &into) const {
    forEachNode(known_.expand(expr), [&](const Expr &node) {
      if (node->op == Op::Variable) into.insert(node->variable);
    });
  }

  bool variesByThread(const Expr &expr) const { return anyNode(known_.expand(expr), isThreadIndex); }

  void noteLoop(const For &loop) {
    if (variesByThread(loop.begin) && !variesByThread(loop.end)) return;
    collect(loop.begin, boundsLoop_);
    collect(loop.end, boundsLoop_);
    for (const Stmt &stmt : loop.body)
      if (const auto *inner = stmt.as<For>(); inner && readsRowAgain(*inner, loop)) collect(inner->end, boundsKeptRow_);
  }

  /// Whether each trip of `outer` has `inner` walk the same row of the thread's own.
  bool readsRowAgain(const For &inner, const For &outer) const {
    return anyNode(inner.body, [&](const Expr &node) {
      const Expr index = node->op == Op::Load && isGlobal(node->variable) ? known_.expand(node->operands[0]) : nullptr;
      return index && variesByThread(index) && mentions(index, {inner.counter}) && !mentions(index, {outer.counter});
    });
  }

  void noteLimit(const Expr &comparison) {
    std::set<int> dimensions;
    forEachNode(known_.expand(comparison), [&](const Expr &node) {
      if (isThreadIndex(node)) dimensions.insert(node->dimension);
    });
    int64_t threads = dimensions.empty() ? INT64_MAX : 1;
    for (const int dimension : dimensions)
      threads = llvm::SaturatingMultiply<uint32_t>(
          threads, llvm::SaturatingMultiply(sample_.grid.at(dimension), sample_.block.at(dimension)));
    VarSet compared;
    collect(comparison, compared);
    for (const Var &variable : compared) {
      int64_t &fewest = fewestThreadsLimited_.try_emplace(variable, threads).first->second;
      fewest = std::min(fewest, threads);
    }
  }

  void noteNode(const Expr &node) {
    if (node->operands.size() != 2 || !isInteger(node->operands[0]->type)) return;
    if (isComparison(node->op)) noteLimit(node);
    if (node->op != Op::Mul && node->op != Op::Div && node->op != Op::Rem) return;
    for (const int side : {0, 1})
      if (variesByThread(node->operands[side]) && !variesByThread(node->operands[1 - side]))
        collect(node->operands[1 - side], scalesThreads_);
  }

  Facts known_;
  const Sample &sample_;
  VarSet boundsLoop_, boundsKeptRow_;
  VarSet scalesThreads_;
  VarMap<int64_t> fewestThreadsLimited_;
};

void fixIntegers(Program &program, std::vector<std::string> &notes) {
  const Uses uses(program);
  VarMap<Expr> values;
  for (const Var &parameter : program.original->parameters) {
    if (isMemory(parameter) || !isInteger(parameter->type) || program.plan.sample.guessed.contains(parameter) ||
        program.plan.sample.changing.contains(parameter))
      continue;
    const Scalar value = program.plan.sample.values.at(parameter);
    if (!uses.isWorthFixing(parameter, value.bits)) continue;
    program.plan.require(eq(parameter, constant(value)), kSpecialised);
    program.plan.specialized[parameter] = value;
    values[parameter] = constant(value);
    notes.push_back(concat(parameter->name, "=", value.bits));
  }
  substitute(program.nest.body, values);
}

/// A call that works in place becomes a kernel with one buffer, whose accesses the other passes can compare.
void mergeEqualBuffers(Program &program, std::vector<std::string> &notes) {
  const VarSet written = changedIn(program.nest.body), used = mentionedIn(program.nest.body);
  VarMap<Var> merged;
  for (const Var &kept : used) {
    if (kept->storage != Storage::Buffer || !written.contains(kept) || merged.contains(kept)) continue;
    for (const Var &other : used) {
      if (other == kept || other->storage != Storage::Buffer || merged.contains(other) ||
          !program.plan.require(eq(kept, other), kSpecialised))
        continue;
      merged[other] = kept;
      notes.push_back(concat(other->name, "=", kept->name));
    }
  }
  rename(program.nest.body, merged);
}

/// Loops over a block's threads, as in a shared-memory tree, can then be unrolled.
void fixBlockDim(Program &program, std::vector<std::string> &notes) {
  if (phaseBoundaries(program.nest.body).empty()) return;
  for (int dimension = 0; dimension < 3; ++dimension) {
    const Expr size = builtin(Op::BlockDim, dimension),
               value = integer(Type::U32, program.plan.sample.block.at(dimension));
    if (!anyNode(program.nest.body, [&](const Expr &node) { return same(node, size); })) continue;
    program.plan.require(eq(size, value), kSpecialised);
    replace(program.nest.body, size, value);
    notes.push_back(concat("blockDim.", "xyz"[dimension], "=", value->value.bits));
  }
}

/// The GPU shifts every bit out, as `(1u << bits) - 1` expects of 32, but nvcc makes any value of such a constant.
std::vector<Location> overlongShifts(const Program &program) {
  constexpr int64_t kBounded = 16 * kLargestTripCount;
  const Facts known = program.facts();
  std::vector<Location> found;
  forEachStmt(program.nest.body, [&](const Stmt &stmt) {
    for (const Expr &expr : expressionsOf(stmt))
      forEachNode(expr, [&](const Expr &node) {
        if (node->op != Op::Shl && node->op != Op::Shr) return;
        const Expr count = known.expand(node->operands[1]);
        const facts::Interval range = known.rangeOf(count);
        if (!hasLoad(count) && !anyNode(count, isThreadIndex) && range.within({-kBounded, kBounded}) &&
            !range.within({0, 8 * sizeOf(node->type) - 1}))
          found.push_back(stmt.location);
      });
  });
  return found;
}

} // namespace

void specialize(Program &program) {
  Program fixed = program;
  std::vector<std::string> notes;
  fixIntegers(fixed, notes);
  mergeEqualBuffers(fixed, notes);
  fixBlockDim(fixed, notes);
  if (notes.empty())
    return program.log.decline(Rewrite::Specialize,
                               "no small argument with a known value bounds a loop or scales an index");
  simplify(fixed);
  if (const std::vector<Location> shifts = overlongShifts(fixed);
      !shifts.empty() && shifts.size() > overlongShifts(program).size())
    return program.log.decline(Rewrite::Specialize, "a value would be shifted by its whole width or more",
                               shifts.back());
  program = std::move(fixed);
  program.log.note(Rewrite::Specialize, join(notes, " "));
}

} // namespace warpsmith::rewrite
