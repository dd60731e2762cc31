#include "rewriters/passes/block/block_shape.h"

#include <algorithm>

namespace warpsmith::rewrite {

using namespace ir;

std::array<int, 3> fitBlock(const Program &program, const std::vector<int64_t> &threads) {
  constexpr int kDeepestBlock = 64;
  std::array<int, 3> block = program.schedule.block;
  if (!program.schedule.has(Rewrite::BlockSize)) std::ranges::copy(program.plan.sample.block, block.begin());
  for (size_t unused = threads.size(); unused < 3; ++unused) block[0] *= std::exchange(block.at(unused), 1);
  for (size_t dimension = 0; dimension + 1 < threads.size(); ++dimension) {
    int &here = block.at(dimension), &next = block.at(dimension + 1);
    while (here % 2 == 0 && here / 2 >= threads[dimension] && (dimension == 0 || next * 2 <= kDeepestBlock)) {
      here /= 2;
      next *= 2;
    }
  }
  return block;
}

bool fixBlockShape(Program &program) {
  if (program.nest.hasFixedBlock()) return !program.nest.isSpread();
  std::vector<Axis *> spread;
  std::vector<int64_t> threads;
  for (Axis &axis : program.nest.axes) {
    if (axis.isWholeTile()) continue;
    spread.push_back(&axis);
    threads.push_back(program.plan.onSample(axis.interior.end - axis.interior.begin).value_or(1) / axis.tile);
  }
  if (spread.empty() || spread.size() > 3) return false;
  program.schedule.block = fitBlock(program, threads);
  for (size_t dimension = 0; dimension < spread.size(); ++dimension) {
    const std::string &name = spread[dimension]->index->name;
    spread[dimension]->team = {program.schedule.block.at(dimension), makeLocal(name + "_rank", Type::I32),
                               makeLocal(name + "_threads", Type::I32), makeLocal(name + "_block", Type::I32)};
    program.nest.inner[spread[dimension]->team->rank] = {Level::Block, spread[dimension]->team->threads,
                                                         spread[dimension] - program.nest.axes.data()};
  }
  return true;
}

} // namespace warpsmith::rewrite
