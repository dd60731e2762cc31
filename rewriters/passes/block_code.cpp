#include "rewriters/passes/block_code.h"

namespace warpsmith::rewrite {

using namespace ir;

Expr rankInBlock() {
  Expr rank = builtin(Op::ThreadIdx, 2);
  for (const int dimension : {1, 0})
    rank = binary(Op::Add, binary(Op::Mul, rank, builtin(Op::BlockDim, dimension)), builtin(Op::ThreadIdx, dimension));
  return cast(Type::I32, rank);
}

Stmt sharedOut(const Var &counter, int64_t begin, int64_t end, Block body) {
  Expr threads = builtin(Op::BlockDim, 0);
  for (const int dimension : {1, 2}) threads = binary(Op::Mul, threads, builtin(Op::BlockDim, dimension));
  return {For{counter, binary(Op::Add, rankInBlock(), integer(Type::I32, begin)), integer(Type::I32, end),
              cast(Type::I32, threads), std::move(body), Unrolling::Never}};
}

Stmt barrier() { return {Effect{.kind = EffectKind::Barrier, .name = "__syncthreads"}}; }

Var allocateShared(Program &program, std::string name, Type type, int64_t count) {
  if (count > kSharedBudget || program.sharedBytes + count * sizeOf(type) > kSharedBudget) return nullptr;
  program.sharedBytes += count * sizeOf(type);
  return makeVariable({.name = std::move(name), .type = type, .storage = Storage::Shared, .count = count});
}

} // namespace warpsmith::rewrite
