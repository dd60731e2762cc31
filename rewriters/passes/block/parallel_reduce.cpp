#include "rewriters/passes/block/parallel_reduce.h"

#include "rewriters/core/block_code.h"
#include "rewriters/passes/block/row_cache.h"
#include "rewriters/passes/block/spread_loop.h"
#include "rewriters/passes/scalar/simplify.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Elements further apart than this share no sector.
constexpr int64_t kLongestStep = 32;
constexpr int kMostWarps = 8;

class WarpSpreader {
public:
  explicit WarpSpreader(Program &program) : program_(program), known_(program.facts()) {}

  int spreadLoops = 0;
  bool walksRows = false;

  Block visit(Block block) {
    Block result;
    for (Stmt &stmt : block) {
      const bool writes = std::ranges::any_of(changedIn({stmt}), [](const Var &variable) {
        return isMemory(variable) && variable->storage != Storage::Private;
      });
      std::optional<Block> code = stmt.as<For>() ? spread(*stmt.as<For>(), stmt.location) : std::nullopt;
      if (!code && writes && blocksOf(stmt).empty())
        code = {Stmt{If{eq(program_.nest.indexAt(Level::Warp), 0), {stmt}, {}}}};
      if (!code) {
        for (Block *inner : blocksOf(stmt)) *inner = visit(std::move(*inner));
        result.push_back(std::move(stmt));
        continue;
      }
      // Other lanes may have read, or will read, what one lane writes.
      const bool followsBarrier = !result.empty() && result.back().as<Effect>();
      if (writes && !followsBarrier) result.push_back(warpBarrier(maskOfSharers(program_.nest)));
      append(result, std::move(*code));
      if (writes) result.push_back(warpBarrier(maskOfSharers(program_.nest)));
    }
    return result;
  }

  bool suits(const For &loop) const {
    const Polynomial trips = known_.valueOf(loop.end) - known_.valueOf(loop.begin);
    const bool isLong = !Facts::isUniform(trips) || program_.plan.onSample(trips).value_or(0) >= kWarpSize;
    return integerValue(loop.step) == 1 && isLong && (program_.schedule.sharers > 0 || walksRow(loop));
  }

private:
  /// Whether trips step through memory that neighbouring points do not, and none strides.
  bool walksRow(const For &loop) const {
    const auto isShort = [](const std::optional<Polynomial> &step) {
      return step && std::abs(step->asConstant().value_or(INT32_MAX)) <= kLongestStep;
    };
    bool walks = false;
    const bool strides = anyNode(loop.body, [&](const Expr &node) {
      if (node->op != Op::Load || (!isGlobalAccess(node) && node->variable->storage != Storage::Shared)) return false;
      const Polynomial offset = known_.offsetOf(node);
      if (!offset.hasAtom(ir::ref(loop.counter))) return false;
      const Polynomial start = offset.replaced(ir::ref(loop.counter), known_.valueOf(loop.begin));
      const auto alongWarp = start.coefficientOf(ir::ref(program_.nest.axes.front().index));
      walks |= !Facts::isUniform(start) && (!isShort(alongWarp) || *alongWarp == 0);
      return !isShort(offset.coefficientOf(ir::ref(loop.counter)));
    });
    return walks && !strides;
  }

  std::optional<Block> spread(const For &loop, const Location &where) {
    if (!suits(loop)) return std::nullopt;
    auto result = spreadLoop(program_, known_, loop);
    if (const auto *obstacle = std::get_if<std::string>(&result)) {
      program_.log.decline(Rewrite::ParallelReduce, "the loop stays in one thread: " + *obstacle, where);
      return std::nullopt;
    }
    const Polynomial trips = known_.valueOf(loop.end) - known_.valueOf(loop.begin);
    walksRows |= walksRow(loop);
    if (!Facts::isUniform(trips) && walksRow(loop)) program_.log.report(Finding::RaggedLoop);
    if (spreadLoops++ == 0 && Facts::isUniform(trips)) {
      program_.nest.workPerPoint = trips;
      if (program_.schedule.smallestLaunch > 0)
        program_.plan.requireNonNegative(trips - kWarpSize, "a row fills a warp");
    }
    return std::get<Block>(std::move(result));
  }

  Program &program_;
  Facts known_;
};

/// Lanes repeat what must stay in order, which pays only while the GPU would otherwise stand idle.
void requireFewPoints(Program &program) {
  constexpr int64_t kAlwaysFew = 1 << 13;
  Polynomial points = 1;
  for (const Axis &axis : program.nest.axes) points = points * (axis.domain.end - axis.domain.begin);
  const int64_t most = std::max(2 * program.plan.onSample(points).value_or(0), kAlwaysFew);
  program.plan.requireNonNegative(most - points, "the launch has too few threads to fill the GPU");
}

} // namespace

void spreadOverWarps(Program &program) {
  const WarpSpreader survey(program);
  if (!anyStmt(program.nest.body, [&](const Stmt &stmt) { return stmt.as<For>() && survey.suits(*stmt.as<For>()); }))
    return program.log.decline(Rewrite::ParallelReduce, "no thread walks 32 or more elements of a row of its own");
  if (anyStmt(program.nest.body, [](const Stmt &stmt) { return stmt.as<Effect>() && stmt.as<Effect>()->result; }))
    return program.log.decline(Rewrite::ParallelReduce, "an atomic's result would reach only one lane");

  Program spread = program;
  spread.schedule.block = {std::clamp(threadsPerBlock(program) / kWarpSize, 1, kMostWarps) * kWarpSize, 1, 1};
  const int lanes = program.schedule.sharers > 0 ? program.schedule.sharers : kWarpSize;
  spread.nest.inner[makeLocal("lane", Type::I32)] = {Level::Warp, lanes};
  spread.nest.inner[makeLocal(lanes == kWarpSize ? "warp" : "group", Type::I32)] = {Level::Block,
                                                                                    spread.schedule.block[0] / lanes};
  const std::vector<std::string> cached = cacheRows(spread);
  WarpSpreader spreader(spread);
  Block body = spreader.visit(spread.nest.body);
  if (spreader.spreadLoops == 0) {
    program.log.adoptDeclines(spread.log);
    return;
  }
  spread.nest.body = std::move(body);
  if (!spreader.walksRows && program.schedule.smallestLaunch > 0) requireFewPoints(spread);
  spread.log.report(Finding::LongLoop);
  spread.log.note(Rewrite::ParallelReduce,
                  concat(lanes, "x", spread.schedule.unroll, cached.empty() ? "" : " keeping ", join(cached, " ")));
  simplify(spread);
  program = std::move(spread);
}

} // namespace warpsmith::rewrite
