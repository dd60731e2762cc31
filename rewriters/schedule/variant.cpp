#include "rewriters/schedule/variant.h"

#include "rewriters/passes/coalesce.h"
#include "rewriters/passes/coarsen.h"
#include "rewriters/passes/geometry.h"
#include "rewriters/passes/simplify.h"
#include "rewriters/schedule/lower.h"

#include <algorithm>
#include <ranges>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// More takes an attribute, which the program sets on the original kernel only.
constexpr int64_t kSharedBytesWithoutOptIn = 48 << 10;

void requireLaunchable(Program &program) {
  program.require(call(Type::Bool, kValidGeometry, {}), "CUDA reports errors as it would for the original");
  const int limit = program.original->maxThreadsPerBlock;
  Polynomial threads = 1;
  for (int dimension = 0; dimension < 3; ++dimension)
    threads = threads * Polynomial::of(builtin(Op::BlockDim, dimension));
  if (limit > 0) program.requireNonNegative(limit - threads, "CUDA reports errors as it would for the original");
}

void describeNest(const Program &program, Variant &variant) {
  const size_t first = firstTiledAxis(program);
  variant.tileAxes = static_cast<int>(std::min<size_t>(program.axes.size() - first, 3));
  for (const int64_t step : stepsAlong(program, program.axes[first]))
    if (step > 0 && (variant.narrowestStep == 0 || step < variant.narrowestStep))
      variant.narrowestStep = static_cast<int>(std::min<int64_t>(step, INT32_MAX));
}

/// The launcher's values that reach the kernel are positions and counts, which fit an int.
void collectArguments(Program &program, Variant &variant) {
  VarMap<Expr> narrowed;
  for (const Var &variable : mentionedIn(program.body)) {
    if (variable->storage != Storage::Parameter && variable->storage != Storage::Buffer) continue;
    if (std::ranges::find(program.textures, variable, &TextureBinding::handle) != program.textures.end()) continue;
    Var parameter = variable;
    if (variable->argument < 0) {
      parameter = makeVariable({.name = variable->name, .type = Type::I32, .storage = Storage::Parameter});
      narrowed[variable] = cast(variable->type, ir::ref(parameter));
    }
    variant.kernel.parameters.push_back(parameter);
    variant.arguments.push_back(cast(ir::ref(parameter)->type, ir::ref(variable)));
  }
  substitute(program.body, narrowed);
  variant.textures = program.textures;
  for (const TextureBinding &texture : program.textures) variant.kernel.parameters.push_back(texture.handle);
}

int64_t staticSharedBytes(const Block &body) {
  int64_t bytes = 0;
  for (const Var &variable : mentionedIn(body))
    if (variable->storage == Storage::Shared) bytes += variable->count * sizeOf(variable->type) + 16;
  return bytes;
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

Variant neverLaunched(const Program &program) {
  return {.schedule = program.schedule, .host = {{.value = boolean(false)}}, .declined = program.declined};
}

/// The sample with what the launcher defines, up to the first requirement that fails.
std::pair<Sample, bool> runPlan(const Variant &variant, Sample sample) {
  const bool passed = std::ranges::all_of(variant.host, [&](const HostStep &step) { return runStep(step, sample); });
  return {std::move(sample), passed};
}

} // namespace

Variant applySchedule(const Kernel &original, const Sample &sample, const Schedule &schedule) {
  Program program(original, sample, schedule);
  requireLaunchable(program);
  for (const Expr &assertion : original.assertions) {
    if (program.require(assertion, "the kernel's assertions hold")) continue;
    for (const Rewrite rewrite : schedule.rewrites) program.decline(rewrite, "the launch fails an assertion");
    return neverLaunched(program);
  }
  runPasses(program);

  Variant variant{.keepsGeometry = !program.isNest()};
  variant.hasSetUp = !program.prologue.empty() && !program.hasFixedBlock();
  if (program.isNest()) describeNest(program, variant);
  const std::optional<Geometry> geometry = program.isNest() ? launchNest(program) : launchAsBefore(program);
  if (!geometry) {
    for (const auto &[rewrite, detail] : program.applied)
      program.decline(rewrite, "the launch has no whole tile, or needs a larger grid than CUDA allows");
    return neverLaunched(program);
  }
  variant.grid = geometry->grid;
  variant.block = geometry->block;
  variant.size = geometry->size;
  variant.threads = geometry->threads;
  variant.host = program.host;
  if (schedule.smallestLaunch > 1)
    variant.host.push_back({.value = binary(Op::Ge, variant.size, integer(Type::I64, schedule.smallestLaunch)),
                            .purpose = "the launch is large enough to gain"});

  collectArguments(program, variant);
  variant.hasFixedBlock = program.hasFixedBlock();
  program.axes.clear();
  program.laneInWarp = nullptr;
  program.forget();
  tidy(program);
  variant.schedule = program.schedule;
  variant.kernel.roundsSums = original.roundsSums && schedule.numerics == Numerics::Exact;
  variant.kernel.name = original.name;
  variant.kernel.location = original.location;
  variant.kernel.maxThreadsPerBlock = geometry->maxThreadsPerBlock;
  variant.kernel.body = std::move(program.body);
  if (variant.keepsGeometry)
    variant.sharedLimit = std::max<int64_t>(kSharedBytesWithoutOptIn - staticSharedBytes(variant.kernel.body), 0);
  variant.readOnly = program.readOnly;
  variant.specialized = program.specialized;
  variant.needsAlignedRows = program.needsAlignedRows;
  variant.hasLongLoop = program.hasLongLoop;
  variant.couldInterpolate = program.couldInterpolate;
  variant.approximations = program.approximations;
  variant.readsTables = program.readsTables;
  variant.tileIsPromising = program.tileIsPromising;
  variant.applied = program.applied;
  variant.declined = program.declined;
  std::erase_if(variant.declined, [&](const auto &entry) { return variant.applied.contains(entry.first); });
  dropUnusedDefinitions(variant);
  return variant;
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
