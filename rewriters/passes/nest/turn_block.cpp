// Without shuffles or votes any renumbering is legal, so the traced warp only decides what pays.
#include "rewriters/passes/nest/turn_block.h"

#include "analysis/model/warp.h"
#include "rewriters/analyses/phases.h"
#include "rewriters/passes/scalar/coordinates.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr double kWorthwhileShare = 0.5;

/// The first warp's sectors of global memory, and its passes over the banks of shared memory.
double requestsOf(const Program &program) {
  const Kernel kernel{.parameters = program.original->parameters, .body = program.nest.body};
  const model::Tracer tracer(kernel);
  double turns = 0;
  for (const model::Request &request : model::traceWarp(tracer, program.plan.sample, {}, 0).requests) {
    const Var &memory = request.access.variable();
    if (isGlobal(memory))
      turns += request.access.weight * static_cast<double>(request.units(model::kSectorBytes).size());
    if (memory->storage == Storage::Shared) turns += request.access.weight * request.bankPasses();
  }
  return turns;
}

} // namespace

bool turnBlock(Program &program) {
  const uint32_t width = program.plan.sample.block[0], height = program.plan.sample.block[1];
  const Block &body = program.nest.body;
  if (width == 1 || height == 1 || program.plan.sample.isBlockGuessed || !anyStmt(body, isBarrier) ||
      anyStmt(body, isOpaque) || anyStmt(body, isWarpEffect))
    return false;
  Program turned = program;
  fixOriginalBlock(turned, "the block is the one whose threads were renumbered");
  const Expr x = builtin(Op::ThreadIdx, 0), y = builtin(Op::ThreadIdx, 1), rank = y * width + x;
  const std::array<Expr, 2> places = width == height ? std::array{y, x} : std::array{rank / height, rank % height};
  transform(turned.nest.body, [&](const Expr &node) {
    return node->op == Op::ThreadIdx && node->dimension < 2 ? places.at(node->dimension) : node;
  });
  if (requestsOf(turned) >= kWorthwhileShare * requestsOf(program)) return false;
  program = std::move(turned);
  return true;
}

} // namespace warpsmith::rewrite
