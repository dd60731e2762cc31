#include "rewriters/passes/scalar/coordinates.h"

#include "rewriters/passes/scalar/simplify.h"
#include "support/text.h"

namespace warpsmith::rewrite {

using namespace ir;

void fixOriginalBlock(Program &program, const std::string &purpose) {
  for (int dimension = 0; dimension < 3; ++dimension) {
    const int64_t threads = program.plan.sample.block.at(dimension);
    const Expr size = builtin(Op::BlockDim, dimension);
    program.plan.require(eq(size, threads), purpose);
    program.plan.know(Polynomial::of(size) - threads);
    program.plan.know(threads - Polynomial::of(size));
    replace(program.nest.body, size, integer(Type::U32, threads));
  }
}

VarMap<facts::Interval> nameCoordinates(Program &program) {
  fixOriginalBlock(program, "the block is the one whose use of shared memory was analysed");
  VarMap<facts::Interval> ranges;
  for (int dimension = 0; dimension < 3; ++dimension) {
    const auto threads = static_cast<int>(program.plan.sample.block.at(dimension));
    Expr position = integer(Type::U32, 0);
    if (threads > 1) {
      const Var coordinate = makeLocal(concat("thread_", "xyz"[dimension]), Type::I32);
      program.nest.inner[coordinate] = {Level::Block, threads, dimension};
      ranges[coordinate] = {0, threads - 1};
      position = cast(Type::U32, ref(coordinate));
    }
    replace(program.nest.body, builtin(Op::ThreadIdx, dimension), position);
  }
  const Polynomial widest = Polynomial::of(builtin(Op::GridDim, 0)) * program.plan.sample.block[0];
  program.plan.requireNonNegative(kLongestAxis - widest, "positions fit an int");
  simplify(program);
  return ranges;
}

void restoreCoordinates(Program &program) {
  VarMap<Expr> builtins;
  for (const auto &[coordinate, axis] : std::exchange(program.nest.inner, {}))
    builtins[coordinate] = cast(Type::I32, builtin(Op::ThreadIdx, static_cast<int>(*axis.along)));
  substitute(program.nest.body, builtins);
  simplify(program);
}

} // namespace warpsmith::rewrite
