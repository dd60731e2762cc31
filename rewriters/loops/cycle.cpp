#include "rewriters/loops/cycle.h"

#include "analysis/ir/algebra.h"
#include "analysis/ir/walk.h"
#include "analysis/model/dependences.h"

#include <algorithm>
#include <mutex>

namespace warpsmith::rewrite {
namespace {

constexpr size_t kLongestCycle = 12, kMostTurns = 3;

bool repeats(const Step &earlier, const Step &later) {
  const ir::Sample &one = earlier.stage.sample, &other = later.stage.sample;
  return earlier.kernel == later.kernel && one.grid == other.grid && one.block == other.block &&
         std::ranges::all_of(one.values, [&](const auto &entry) {
           return !ir::isMemory(entry.first) || entry.second.bits == other.values.at(entry.first).bits;
         });
}

Cycle cycleOf(std::span<const Step> stretch, size_t length) {
  Cycle cycle(stretch.begin(), stretch.begin() + static_cast<ptrdiff_t>(length));
  for (size_t at = length; at < stretch.size(); ++at) {
    ir::Sample &first = cycle[at % length].stage.sample;
    for (const auto &[parameter, value] : stretch[at].stage.sample.values)
      if (value.bits != first.values.at(parameter).bits) first.changing.insert(parameter);
  }
  return cycle;
}

ir::Kernel makeCopyingKernel(ir::Type element) {
  using namespace ir;
  Kernel kernel{.name = "copy"};
  for (const char *name : {"to", "from", "count"}) {
    const int argument = static_cast<int>(kernel.parameters.size());
    kernel.parameters.push_back(makeVariable({.name = name,
                                              .type = argument < 2 ? element : Type::I32,
                                              .storage = argument < 2 ? Storage::Buffer : Storage::Parameter,
                                              .source = name,
                                              .argument = argument}));
  }
  const Var index = makeLocal("i", Type::I32);
  const auto itemIn = [&](size_t buffer) {
    return load(element, kernel.parameters[buffer], ir::ref(index), sizeOf(element));
  };
  const Expr thread = builtin(Op::BlockIdx, 0) * builtin(Op::BlockDim, 0) + builtin(Op::ThreadIdx, 0);
  kernel.body = {Stmt{Declare{index, cast(Type::I32, thread)}},
                 Stmt{If{lt(index, kernel.parameters[2]), {Stmt{Store{itemIn(0), itemIn(1)}}}, {}}}};
  return kernel;
}

} // namespace

const ir::Kernel &copyingKernel(ir::Type element) {
  static std::mutex mutex;
  static std::map<ir::Type, ir::Kernel> kernels;
  const std::scoped_lock lock(mutex);
  return kernels.try_emplace(element, makeCopyingKernel(element)).first->second;
}

std::optional<Step> copyBehind(const Step &launch, int toArgument, int fromArgument) {
  const ir::Sample &given = launch.stage.sample;
  std::vector<ir::Var> ends;
  uint64_t bytes = INT32_MAX;
  for (const int argument : {toArgument, fromArgument}) {
    const auto pointer = std::ranges::find(launch.stage.kernel->parameters, argument, &ir::Variable::argument);
    const ir::Allocation *around =
        pointer == launch.stage.kernel->parameters.end() ? nullptr : given.allocationAt(given.values.at(*pointer).bits);
    if (!around) return std::nullopt;
    ends.push_back(*pointer);
    bytes = std::min(bytes, around->address + around->bytes - given.values.at(*pointer).bits);
  }
  const ir::Kernel &kernel = copyingKernel(ends[1]->type);
  ir::Sample sample{.grid = {kCopyingGrid, 1, 1}, .block = {kCopyingBlock, 1, 1}, .allocations = given.allocations};
  sample.values = {{kernel.parameters[0], given.values.at(ends[0])},
                   {kernel.parameters[1], given.values.at(ends[1])},
                   {kernel.parameters[2], {ir::Type::I32, static_cast<int64_t>(bytes / ir::sizeOf(ends[1]->type))}}};
  return Step{Step::kCopy, {&kernel, sample}};
}

ir::VarSet turnsOf(const Step &step, const Cycle &cycle) {
  const ir::Sample &own = step.stage.sample;
  const model::Dependences dependences(step.stage.kernel->body, false);
  ir::VarSet turns;
  for (const auto &[parameter, value] : own.values) {
    const auto differs = [&](const Step &other) {
      return other.stage.kernel == step.stage.kernel && other.stage.sample.values.at(parameter).bits != value.bits;
    };
    if (!ir::isMemory(parameter) && !ir::isFloat(parameter->type) && static_cast<uint64_t>(value.bits) < kMostTurns &&
        !own.changing.contains(parameter) && dependences.steering().contains(parameter) &&
        std::ranges::any_of(cycle, differs))
      turns.insert(parameter);
  }
  return turns;
}

Cycle findCycle(const std::vector<std::vector<Step>> &runs) {
  std::span<const Step> best;
  size_t bestLength = 0;
  for (size_t length = 1; length <= kLongestCycle; ++length) {
    for (const std::vector<Step> &run : runs) {
      for (size_t begin = 0, end = length; begin + 2 * length <= run.size(); end = std::max(end, ++begin + length)) {
        while (end < run.size() && repeats(run[end - length], run[end])) ++end;
        if (end - begin < 2 * length || end - begin <= best.size()) continue;
        best = std::span(run).subspan(begin, end - begin);
        bestLength = length;
      }
    }
  }
  Cycle shortest = cycleOf(best, bestLength);
  for (size_t rounds = 2; rounds <= kMostTurns; ++rounds) {
    if (rounds * bestLength > std::min(kLongestCycle, best.size() / 2)) break;
    Cycle longer = cycleOf(best, rounds * bestLength);
    for (size_t at = 0; at < bestLength; ++at)
      for (const ir::Var &turn : turnsOf(longer[at], longer))
        if (shortest[at].stage.sample.changing.contains(turn)) return longer;
  }
  return shortest;
}

} // namespace warpsmith::rewrite
