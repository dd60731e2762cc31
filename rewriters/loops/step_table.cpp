#include "rewriters/loops/step_table.h"

#include "analysis/structure/dead_code.h"
#include "rewriters/analyses/alias.h"
#include "rewriters/passes/nest/loop_nest.h"
#include "rewriters/passes/scalar/simplify.h"
#include "rewriters/program/generate.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Of the 4,096 bytes that any driver lets a kernel's arguments have.
constexpr int kTableBytes = 3500;
constexpr int kFewestSteps = 8;

} // namespace

StepTable::StepTable(BlockSteps::Form form, std::vector<Step> samples)
    : work(*samples.back().stage.kernel, samples.back().stage.sample, {}),
      result_{.form = form, .samples = std::move(samples)} {
  const Kernel &kernel = *work.original;
  if (!kernel.assertions.empty()) throw Refusal("the kernel has an assertion", kernel.location);
  simplify(work);
  if (const std::optional<Reason> reason = liftToLoopNest(work)) throw Refusal(reason->text, reason->location);
  if (work.nest.axes.size() != 1) throw Refusal("its threads form no line", kernel.location);
  simplify(work);
  forEachStmt(work.nest.body, [](const Stmt &stmt) {
    if (stmt.as<Effect>()) throw Refusal("it has an atomic", stmt.location);
  });
  for (const Var &variable : mentionedIn(work.nest.body))
    if (variable->storage == Storage::Device)
      throw Refusal(concat("a buffer may overlap the __device__ variable ", variable->name), kernel.location);
  written = buffersWrittenIn(work.nest.body);
  if (written.empty()) throw Refusal("it writes nothing", kernel.location);

  StageVariables &own = result_.chain.stages.emplace_back();
  for (const Var &parameter : kernel.parameters) own.parameters[parameter] = parameter;
  for (auto *sides : {&own.grid, &own.block})
    for (Var &side : *sides) side = makeVariable({.name = "side", .type = Type::U32, .storage = Storage::Parameter});
}

Var StepTable::planned(const std::string &name, Type type, int count) {
  const Storage storage = count > 0 ? Storage::Buffer : Storage::Parameter;
  const Var variable = makeVariable({.name = name, .type = type, .storage = storage, .count = count});
  work.plan.sample.values[variable] = Scalar::ofInteger(ir::ref(variable)->type, 1);
  return *result_.planned.insert(variable).first;
}

int StepTable::readFromTables(Block &code, const Expr &step, int plannedBytes, int mostSteps) {
  std::map<Expr, Var, ByStructure> numbers;
  int bytes = plannedBytes;
  forEachNode(code, [&](const Expr &node) {
    const bool isNumber = node->op == Op::Variable && node->variable->storage == Storage::Parameter;
    if ((!isNumber && !isBuiltin(node->op)) || numbers.contains(node)) return;
    numbers[node] = makeLocal(isNumber ? node->variable->name : "side", node->type);
    bytes += sizeOf(node->type);
  });
  result_.mostSteps = std::min(mostSteps, kTableBytes / bytes / kFewestSteps * kFewestSteps);
  if (result_.mostSteps == 0) throw Refusal("a step has too many arguments", work.original->location);
  transform(code, [&](const Expr &node) { return numbers.contains(node) ? ir::ref(numbers.at(node)) : node; });
  Block reads;
  for (const auto &[number, local] : numbers) {
    const Var values = planned(local->name + "_values", local->type, result_.mostSteps);
    result_.planned.erase(values);
    result_.columns.push_back({values, withGeometryOf(result_.chain.stages[0], number)});
    reads.push_back(Stmt{Declare{local, load(local->type, values, step, sizeOf(local->type))}});
  }
  code.insert(code.begin(), reads.begin(), reads.end());
  return result_.mostSteps;
}

void StepTable::keepBuffersApart(bool isByStep) {
  Program once(*work.original, work.plan.sample, {});
  for (const Var &target : written)
    for (const Var &other : mentionedIn(work.nest.body))
      if (other != target && isGlobal(other) && !makeDisjoint(isByStep ? work : once, target, other))
        throw Refusal(concat(target->name, " may overlap ", other->name), work.original->location);
  result_.chain.host = once.plan.steps;
}

BlockSteps StepTable::finish(Block body, int threads, std::vector<int> shape, const std::vector<Expr> &description,
                             const ChainOptions &options) {
  const Kernel &original = *work.original;
  const StageVariables &own = result_.chain.stages[0];
  structure::removeDeadCode(body);
  const Expr one = integer(Type::U32, 1);
  GeneratedLaunch launch{.kernel = {.name = freeName(original.name + "_steps", options.identifiers),
                                    .location = original.location,
                                    .body = std::move(body),
                                    .maxThreadsPerBlock = threads,
                                    .dividesExactly = original.dividesExactly,
                                    .roundsSums = original.roundsSums},
                         .grid = {one, one, one},
                         .block = {one, one, one}};
  completeLaunch(work, launch, options.macros);
  std::erase_if(result_.columns, [&](const BlockSteps::Column &column) {
    return std::ranges::count(launch.arguments, column.values) == 0;
  });
  const VarSet changed = changedIn(launch.kernel.body);
  for (const Var &parameter : launch.kernel.parameters)
    if (isMemory(parameter) && !changed.contains(parameter)) result_.readOnly.insert(parameter);
  result_.chain.launches = {std::move(launch)};
  result_.shape = std::move(shape);
  for (const Expr &value : description) result_.description.push_back(withGeometryOf(own, value));

  Block uses{Stmt{Effect{.arguments = result_.description}}};
  for (const BlockSteps::Column &column : result_.columns) uses.push_back(Stmt{Effect{.arguments = {column.entry}}});
  result_.each = stepsNeededFor(mentionedIn(uses), work.plan.steps, own);
  return std::move(result_);
}

} // namespace warpsmith::rewrite
