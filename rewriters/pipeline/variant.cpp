#include "rewriters/pipeline/variant.h"

#include "analysis/facts/compile_time.h"
#include "rewriters/core/block_code.h"
#include "rewriters/passes/block/coarsen.h"
#include "rewriters/passes/late/geometry.h"
#include "rewriters/passes/nest/coalesce.h"
#include "rewriters/passes/nest/regroup.h"
#include "rewriters/passes/scalar/simplify.h"

#include <algorithm>
#include <ranges>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

void requireLaunchable(Program &program) {
  program.plan.require(call(Type::Bool, kValidGeometry, {}), "CUDA reports errors as it would for the original");
  const int limit = program.original->maxThreadsPerBlock;
  Polynomial threads = 1;
  for (int dimension = 0; dimension < 3; ++dimension)
    threads = threads * Polynomial::of(builtin(Op::BlockDim, dimension));
  if (limit > 0) program.plan.requireNonNegative(limit - threads, "CUDA reports errors as it would for the original");
}

/// Blocks of part of a warp leave most lanes idle, which only a launch that cannot fill the GPU can afford.
void requireFewThreads(Program &program, const Geometry &geometry) {
  int64_t threads = 1;
  for (const Expr &side : geometry.block) threads *= integerValue(side).value_or(kWarpSize);
  const auto [x, y, z] = program.plan.sample.block;
  if (threads >= std::min<int64_t>(kWarpSize, int64_t{x} * y * z)) return;
  if (const std::optional<Scalar> size = evaluate(geometry.size, program.plan.sample))
    program.plan.require(le(geometry.size, 2 * size->bits), "the launch has too few threads to fill the GPU");
}

void describeNest(const Program &program, Variant &variant) {
  const size_t first = firstTiledAxis(program);
  variant.tileAxes = static_cast<int>(std::min<size_t>(program.nest.axes.size() - first, 3));
  for (const int64_t step : stepsAlong(program, program.nest.axes[first]))
    if (step > 0 && (variant.narrowestStep == 0 || step < variant.narrowestStep))
      variant.narrowestStep = static_cast<int>(std::min<int64_t>(step, INT32_MAX));
}

/// The launcher's values that reach the kernel are positions and counts, which fit an int.
void collectArguments(Program &program, Variant &variant) {
  VarMap<Expr> narrowed;
  for (const Var &variable : mentionedIn(program.nest.body)) {
    if (variable->storage != Storage::Parameter && variable->storage != Storage::Buffer) continue;
    if (std::ranges::find(program.plan.textures, variable, &TextureBinding::handle) != program.plan.textures.end())
      continue;
    Var parameter = variable;
    if (variable->argument < 0) {
      parameter = makeVariable({.name = variable->name, .type = Type::I32, .storage = Storage::Parameter});
      narrowed[variable] = cast(variable->type, ir::ref(parameter));
    }
    variant.kernel.parameters.push_back(parameter);
    variant.arguments.push_back(cast(ir::ref(parameter)->type, ir::ref(variable)));
  }
  substitute(program.nest.body, narrowed);
  variant.textures = program.plan.textures;
  for (const TextureBinding &texture : program.plan.textures) variant.kernel.parameters.push_back(texture.handle);
}

void dropUnusedDefinitions(Variant &variant) {
  Block uses{Stmt{Effect{.arguments = variant.arguments}}};
  std::vector<Expr> &roots = uses[0].as<Effect>()->arguments;
  roots.insert(roots.end(), variant.grid.begin(), variant.grid.end());
  roots.push_back(variant.size);
  for (const TextureBinding &texture : variant.textures)
    roots.insert(roots.end(), {texture.width, texture.height, texture.pitch});
  HostPlan kept;
  for (const HostStep &step : variant.host | std::views::reverse) {
    if (step.variable && !mentionedIn(uses).contains(step.variable)) continue;
    roots.push_back(step.value);
    kept.insert(kept.begin(), step);
  }
  variant.host = std::move(kept);
}

/// The sample with what the launcher defines, up to the first requirement that fails.
std::pair<Sample, bool> runPlan(const Variant &variant, Sample sample) {
  const bool passed = std::ranges::all_of(variant.host, [&](const HostStep &step) { return runStep(step, sample); });
  return {std::move(sample), passed};
}

} // namespace

/// The one reader of a log.
class VariantBuilder {
public:
  explicit VariantBuilder(Program program) : program_(std::move(program)) {}

  Variant build(const Inspection &inspection) {
    requireLaunchable(program_);
    for (const Expr &assertion : program_.original->assertions)
      if (!program_.plan.require(assertion, "the kernel's assertions hold"))
        return neverLaunched(program_.schedule.rewrites, "the launch fails an assertion");
    if (program_.schedule.keepsKernel) return regrouped();
    runPasses(program_, inspection);

    const Nest &nest = program_.nest;
    variant_.keepsGeometry = !nest.hasAxes();
    variant_.hasFixedBlock = nest.hasFixedBlock() || nest.geometry;
    variant_.hasSetUp = !nest.prologue.empty() && !nest.hasFixedBlock();
    if (nest.hasAxes() && !nest.geometry) describeNest(program_, variant_);
    const std::optional<Geometry> geometry = nest.geometry    ? nest.geometry
                                             : nest.hasAxes() ? launchNest(program_)
                                                              : launchAsBefore(program_);
    if (!geometry) {
      const auto applied = std::views::keys(program_.log.entries_.applied);
      return neverLaunched({applied.begin(), applied.end()},
                           "the launch has no whole tile, or needs a larger grid than CUDA allows");
    }
    takeLaunch(*geometry);
    collectArguments(program_, variant_);
    takeKernel(*geometry);
    takeLog();
    dropUnusedDefinitions(variant_);
    return std::move(variant_);
  }

private:
  Variant regrouped() {
    const std::optional<Geometry> geometry = regroupThreads(program_);
    if (!geometry) return neverLaunched({}, "");
    takeLaunch(*geometry);
    variant_.kernel = *program_.original;
    for (const Var &parameter : variant_.kernel.parameters) variant_.arguments.push_back(ir::ref(parameter));
    takeLog();
    return std::move(variant_);
  }

  Variant neverLaunched(const RewriteSet &rewrites, const std::string &reason) {
    for (const Rewrite rewrite : rewrites) program_.log.decline(rewrite, reason);
    return {
        .schedule = program_.schedule, .host = {{.value = boolean(false)}}, .declined = program_.log.entries_.declined};
  }

  void takeLaunch(const Geometry &geometry) {
    requireFewThreads(program_, geometry);
    variant_.schedule = program_.schedule;
    variant_.grid = geometry.grid;
    variant_.block = geometry.block;
    variant_.size = geometry.size;
    variant_.threads = geometry.threads;
    variant_.host = program_.plan.steps;
    variant_.specialized = program_.plan.specialized;
    variant_.needsAlignedRows = program_.plan.needsAlignedRows;
    variant_.tensorCores = program_.plan.tensorCores;
    if (const int64_t smallest = program_.schedule.smallestLaunch; smallest > 1)
      variant_.host.push_back({.value = ge(variant_.size, smallest), .purpose = "the launch is large enough to gain"});
  }

  void takeKernel(const Geometry &geometry) {
    variant_.readOnly = program_.nest.readOnly;
    variant_.kernel.residentBlocks = std::max(geometry.residentBlocks, program_.nest.wantsRegisters ? 1 : 0);
    program_.nest = {.body = std::move(program_.nest.body)};
    program_.plan.forget();
    tidy(program_);
    const Kernel &original = *program_.original;
    Kernel &kernel = variant_.kernel;
    kernel.roundsSums = original.roundsSums && program_.schedule.numerics == Numerics::Exact;
    kernel.name = original.name;
    kernel.location = original.location;
    kernel.maxThreadsPerBlock = geometry.maxThreadsPerBlock;
    kernel.body = std::move(program_.nest.body);
    if (program_.schedule.numerics != Numerics::Exact) facts::forgetRunTimeOperands(kernel.body);
    const int64_t taken = std::max(staticSharedBytes(original.body), staticSharedBytes(kernel.body));
    if (variant_.keepsGeometry || anyNode(original.body, isSharedAccess))
      variant_.sharedLimit =
          std::clamp<int64_t>(program_.target.sharedWithoutOptIn - taken, 0, program_.plan.mostDynamicShared);
  }

  void takeLog() {
    const LogEntries &entries = program_.log.entries_;
    variant_.findings = entries.findings;
    variant_.approximations = entries.approximations;
    variant_.applied = entries.applied;
    variant_.declined = entries.declined;
    std::erase_if(variant_.declined, [&](const auto &entry) { return entries.applied.contains(entry.first); });
  }

  Program program_;
  Variant variant_;
};

Variant applySchedule(const Kernel &original, const Sample &sample, const Schedule &schedule,
                      const Inspection &inspection) {
  return VariantBuilder({original, sample, schedule}).build(inspection);
}

std::optional<ConcreteLaunch> launchFor(const Variant &variant, const Sample &sample) {
  const auto [values, passed] = runPlan(variant, sample);
  if (!passed || sample.sharedBytes > static_cast<uint64_t>(variant.sharedLimit)) return std::nullopt;
  ConcreteLaunch launch{.sharedBytes = sample.sharedBytes};
  for (size_t dimension = 0; dimension < 3; ++dimension) {
    launch.grid.at(dimension) = evaluate(variant.grid.at(dimension), values).value().bits;
    launch.block.at(dimension) = evaluate(variant.block.at(dimension), values).value().bits;
  }
  for (const Expr &argument : variant.arguments) launch.arguments.push_back(evaluate(argument, values).value());
  const auto valueOf = [&values = values](const Expr &expr) {
    return static_cast<uint64_t>(evaluate(expr, values).value().bits);
  };
  for (const TextureBinding &texture : variant.textures)
    launch.textures.push_back({valueOf(ir::ref(texture.buffer)), texture.element, valueOf(texture.width),
                               valueOf(texture.height), valueOf(texture.pitch)});
  return launch;
}

int64_t launchSize(const Variant &variant, const Sample &sample) {
  const auto size = variant.size ? evaluate(variant.size, runPlan(variant, sample).first) : std::nullopt;
  return size ? size->bits : 0;
}

} // namespace warpsmith::rewrite
