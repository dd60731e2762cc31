#include "rewriters/passes/nest/loop_nest.h"

#include "rewriters/analyses/phases.h"
#include "rewriters/passes/nest/grid_stride.h"
#include "rewriters/passes/nest/guards.h"
#include "rewriters/passes/nest/merge_indices.h"
#include "rewriters/passes/nest/scratch_arrays.h"
#include "rewriters/passes/scalar/simplify.h"
#include "support/text.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr const char *kShapePurpose = "the launch has the shape that the kernel was written for";

bool uses(const Block &body, const Expr &leaf) {
  return anyNode(body, [&](const Expr &node) { return same(node, leaf); });
}

class DimensionLifter {
public:
  DimensionLifter(Program &program, int dimension)
      : program_(program), dimension_(dimension), letter_(1, "xyz"[dimension]),
        thread_(builtin(Op::ThreadIdx, dimension)), block_(builtin(Op::BlockIdx, dimension)),
        blockSize_(builtin(Op::BlockDim, dimension)), gridSize_(builtin(Op::GridDim, dimension)) {
    const Facts known({}, program.context());
    const Polynomial excess = Polynomial::of(blockSize_) - program.plan.sample.block.at(dimension);
    if (known.provesNonNegative(excess) && known.provesNonNegative(-excess)) blockSize_ = sampleBlockSize();
  }

  bool lift() {
    const Var index = makeLocal("global_" + letter_, Type::I32);
    const auto isNarrowProduct = [](const Expr &node) { return node->name == "__umul24" || node->name == "__mul24"; };
    if (anyNode(program_.nest.body, isNarrowProduct))
      program_.plan.requireNonNegative((1 << 23) - Polynomial::of(gridSize_), "block numbers fit 24-bit products");
    if (!mergeThreadAndBlock(index))
      return liftAlone(thread_, blockSize_, "thread_") && liftAlone(block_, gridSize_, "block_");
    // Other uses become functions of the original's block, whose size is then worth knowing.
    if (program_.schedule.has(Rewrite::Specialize) &&
        (uses(program_.nest.body, thread_) || uses(program_.nest.body, block_)))
      fixBlockSize(program_);
    const Expr position = cast(Type::U32, ref(index));
    replace(program_.nest.body, thread_, position % blockSize_);
    replace(program_.nest.body, block_, position / blockSize_);
    return addAxis(index, Polynomial::of(gridSize_) * Facts({}, {}).valueOf(blockSize_));
  }

private:
  Expr sampleBlockSize() const { return integer(Type::U32, program_.plan.sample.block.at(dimension_)); }

  void fixBlockSize(Program &program) {
    program.plan.require(eq(blockSize_, sampleBlockSize()), kShapePurpose);
    replace(program.nest.body, blockSize_, sampleBlockSize());
    blockSize_ = sampleBlockSize();
  }

  bool mergeThreadAndBlock(const Var &index) {
    if (mergeIndices(program_, thread_, block_, Facts({}, {}).valueOf(blockSize_), index)) return true;
    // The kernel may spell its block's size as a constant.
    if (!mergeIndices(program_, thread_, block_, program_.plan.sample.block.at(dimension_), index)) return false;
    fixBlockSize(program_);
    return true;
  }

  bool liftAlone(const Expr &position, const Expr &size, const std::string &prefix) {
    if (program_.plan.require(eq(size, 1), kShapePurpose)) {
      replace(program_.nest.body, position, integer(Type::U32, 0));
      replace(program_.nest.body, size, integer(Type::U32, 1));
      return true;
    }
    const Var index = makeLocal(prefix + letter_, Type::I32);
    replace(program_.nest.body, position, cast(Type::U32, ref(index)));
    return addAxis(index, Facts({}, {}).valueOf(size));
  }

  bool addAxis(const Var &index, const Polynomial &extent) {
    program_.nest.axes.push_back(
        Axis::over(namedAsInBody(program_, index), {.begin = 0, .end = extent, .starts = {0}, .limits = {extent}}));
    return program_.plan.requireNonNegative(kLongestAxis - extent, "positions fit an int");
  }

  Program &program_;
  int dimension_;
  std::string letter_;
  Expr thread_, block_, blockSize_, gridSize_;
};

} // namespace

std::optional<Reason> liftToLoopNest(Program &program) {
  if (program.nest.hasAxes()) return std::nullopt;
  if (const auto cooperation = cooperationIn(program.nest.body)) return cooperation->reason;
  const Location &where = program.original->location;
  Program lifted = program;
  for (int dimension = 0; dimension < 3; ++dimension)
    if (!DimensionLifter(lifted, dimension).lift())
      return Reason{"the launch has more threads than an int counts", where};
  if (!lifted.nest.hasAxes()) return Reason{"the launch has one thread", where};
  simplify(lifted);
  sinkScratchArrays(lifted);
  parallelizeGridStrideLoops(lifted);
  if (!absorbGuards(lifted)) return Reason{"no thread of the launch passes the kernel's guard", where};
  program = std::move(lifted);
  return std::nullopt;
}

} // namespace warpsmith::rewrite
