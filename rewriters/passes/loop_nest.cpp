#include "rewriters/passes/loop_nest.h"

#include "rewriters/passes/grid_stride.h"
#include "rewriters/passes/guards.h"
#include "rewriters/passes/merge_indices.h"
#include "rewriters/passes/simplify.h"
#include "support/text.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr const char *kShapePurpose = "the launch has the shape that the kernel was written for";

std::optional<Reason> cooperation(const Block &body) {
  std::optional<Reason> reason;
  const auto isAtomic = [](const Stmt &stmt) {
    return stmt.as<Effect>() && stmt.as<Effect>()->kind == EffectKind::Atomic;
  };
  forEachStmt(body, [&](const Stmt &stmt) {
    if (reason) return;
    if (const auto *effect = stmt.as<Effect>(); effect && effect->kind != EffectKind::Atomic)
      reason = Reason{concat(effect->name, " ties threads to their block or warp"), stmt.location};
    else if (stmt.as<While>() && anyStmt(stmt.as<While>()->body, isAtomic))
      reason = Reason{"this loop may wait for another thread", stmt.location};
    for (const Expr &expr : expressionsOf(stmt))
      if (!reason &&
          anyNode(expr, [](const Expr &node) { return node->variable && node->variable->storage == Storage::Shared; }))
        reason = Reason{"shared memory ties threads to their block", stmt.location};
  });
  return reason;
}

bool uses(const Block &body, const Expr &leaf) {
  return anyNode(body, [&](const Expr &node) { return same(node, leaf); });
}

void replace(Block &body, const Expr &leaf, const Expr &value) {
  transform(body, [&](const Expr &node) { return same(node, leaf) ? value : node; });
}

/// The user's name for `index`, if a variable is just that.
Var named(Program &program, const Var &index) {
  std::string name;
  forEachStmt(program.body, [&](const Stmt &stmt) {
    const auto *declare = stmt.as<Declare>();
    if (!name.empty() || !declare || !declare->value) return;
    Expr value = declare->value;
    while (value->op == Op::Cast) value = value->operands[0];
    if (same(value, ref(index))) name = declare->variable->name;
  });
  if (name.empty()) return index;
  Var renamed = makeLocal(name, Type::I32);
  rename(program.body, {{index, renamed}});
  return renamed;
}

class DimensionLifter {
public:
  DimensionLifter(Program &program, int dimension)
      : program_(program), dimension_(dimension), letter_(1, "xyz"[dimension]),
        thread_(builtin(Op::ThreadIdx, dimension)), block_(builtin(Op::BlockIdx, dimension)),
        blockSize_(builtin(Op::BlockDim, dimension)), gridSize_(builtin(Op::GridDim, dimension)) {}

  bool lift() {
    const Var index = makeLocal("global_" + letter_, Type::I32);
    const auto isNarrowProduct = [](const Expr &node) { return node->name == "__umul24" || node->name == "__mul24"; };
    if (anyNode(program_.body, isNarrowProduct))
      program_.requireNonNegative((1 << 23) - Polynomial::of(gridSize_), "block numbers fit 24-bit products");
    if (!mergeThreadAndBlock(index))
      return liftAlone(thread_, blockSize_, "thread_") && liftAlone(block_, gridSize_, "block_");
    // Other uses become functions of the original's block, whose size is then worth knowing.
    if (program_.schedule.has(Rewrite::Specialize) && (uses(program_.body, thread_) || uses(program_.body, block_)))
      fixBlockSize(program_);
    const Expr position = cast(Type::U32, ref(index));
    replace(program_.body, thread_, binary(Op::Rem, position, blockSize_));
    replace(program_.body, block_, binary(Op::Div, position, blockSize_));
    return addAxis(index, Polynomial::of(gridSize_) * Facts({}, {}).valueOf(blockSize_));
  }

private:
  Expr sampleBlockSize() const { return integer(Type::U32, program_.sample.block.at(dimension_)); }

  void fixBlockSize(Program &program) {
    program.require(binary(Op::Eq, blockSize_, sampleBlockSize()), kShapePurpose);
    replace(program.body, blockSize_, sampleBlockSize());
    blockSize_ = sampleBlockSize();
  }

  bool mergeThreadAndBlock(const Var &index) {
    if (mergeIndices(program_, thread_, block_, Polynomial::of(blockSize_), index)) return true;
    // The kernel may spell its block's size as a constant.
    if (!mergeIndices(program_, thread_, block_, program_.sample.block.at(dimension_), index)) return false;
    fixBlockSize(program_);
    return true;
  }

  bool liftAlone(const Expr &position, const Expr &size, const std::string &prefix) {
    if (program_.require(binary(Op::Eq, size, integer(Type::U32, 1)), kShapePurpose)) {
      replace(program_.body, position, integer(Type::U32, 0));
      replace(program_.body, size, integer(Type::U32, 1));
      return true;
    }
    const Var index = makeLocal(prefix + letter_, Type::I32);
    replace(program_.body, position, cast(Type::U32, ref(index)));
    return addAxis(index, Polynomial::of(size));
  }

  bool addAxis(const Var &index, const Polynomial &extent) {
    program_.axes.push_back(
        Axis::over(named(program_, index), {.begin = 0, .end = extent, .starts = {0}, .limits = {extent}}));
    return program_.requireNonNegative(kLongestAxis - extent, "positions fit an int");
  }

  Program &program_;
  int dimension_;
  std::string letter_;
  Expr thread_, block_, blockSize_, gridSize_;
};

} // namespace

std::optional<Reason> liftToLoopNest(Program &program) {
  if (auto reason = cooperation(program.body)) return reason;
  const Location &where = program.original->location;
  Program nest = program;
  for (int dimension = 0; dimension < 3; ++dimension)
    if (!DimensionLifter(nest, dimension).lift())
      return Reason{"the launch has more threads than an int counts", where};
  if (!nest.isNest()) return Reason{"the launch has one thread", where};
  simplify(nest);
  parallelizeGridStrideLoops(nest);
  if (!absorbGuards(nest)) return Reason{"no thread of the launch passes the kernel's guard", where};
  program = std::move(nest);
  return std::nullopt;
}

} // namespace warpsmith::rewrite
