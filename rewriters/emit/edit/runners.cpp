#include "rewriters/emit/edit/runners.h"

#include "rewriters/emit/print/print_kernel.h"
#include "rewriters/emit/print/queue_helpers.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

const Launcher &launcherOfStep(const RunnerContext &context, const Step &step) {
  return *std::ranges::find(context.launchers, &context.source.kernels.at(step.kernel),
                            [](const Launcher &one) { return &one.kernel(); });
}

/// One of the launcher's names, as the file's scope sees it.
std::string fromFileScope(const Launcher &launcher, std::string Launcher::*name) {
  const std::vector<frontend::Scope> &scope = launcher.kernel().declaration.scope;
  return (scope.empty() ? "" : qualifierOf(scope)) + launcher.*name;
}

} // namespace

std::string RunnerContext::helper(std::string_view name) const { return concat(naming.helperNamespace, "::", name); }

std::string RunnerContext::useOf(const Step &step) const {
  return step.kernel == Step::kCopy ? helper("use_queued_move")
                                    : fromFileScope(launcherOfStep(*this, step), &Launcher::useName);
}

std::string RunnerContext::recordOf(const Step &step, const std::string &launch) const {
  return concat(launch, ".as<",
                step.kernel == Step::kCopy ? helper(kQueuedMove)
                                           : fromFileScope(launcherOfStep(*this, step), &Launcher::recordName),
                ">()");
}

std::string RunnerContext::declareRecord(const Step &step, const std::string &launch, const std::string &name) const {
  return concat("const auto &", name, " __attribute__((unused)) = ", recordOf(step, launch), ";\n");
}

std::string RunnerContext::valueOf(const Step &step, const std::string &record, const ir::Var &parameter) const {
  if (step.kernel != Step::kCopy) return valueIn(record + ".", launcherOfStep(*this, step).signature, parameter);
  const int size = ir::sizeOf(step.stage.kernel->parameters[0]->type);
  return concat(record, ".", parameter->name, ir::isMemory(parameter) ? "" : concat("(", size, ")"));
}

void RunnerContext::bind(ChainNames &names, const Step &step, const StageVariables &variables,
                         const std::string &launch, const std::string &record) const {
  for (size_t dimension = 0; dimension < 3; ++dimension) {
    const auto side = [&](const char *member, const std::array<uint32_t, 3> &ofCopy) {
      return step.kernel == Step::kCopy ? concat(ofCopy.at(dimension), "u") : concat(launch, member, "xyz"[dimension]);
    };
    names.variables[variables.grid.at(dimension)] = side(".grid.", step.stage.sample.grid);
    names.variables[variables.block.at(dimension)] = side(".block.", step.stage.sample.block);
  }
  for (const auto &[own, shared] : variables.parameters) names.variables[shared] = valueOf(step, record, own);
  names.taken.push_back(record);
}

std::string RunnerContext::introduce(Runner &runner, const Chain &chain, const ir::VarSet &readOnly) const {
  const ir::Kernel &kernel = chain.launches.at(0).kernel;
  std::string name = pool.take(kernel.name);
  runner.name = pool.take("run_" + name);
  runner.kernels =
      printKernelAs(kernel, name, {.specifiers = "static __global__ ", .naming = naming, .readOnly = readOnly});
  runner.helpers.insert({kLaunchQueue, kRequiresThat, kSameBits});
  runner.helpers.merge(helpersOf(kernel.body));
  runner.helpers.merge(helpersOf(chain.host));
  return name;
}

std::set<std::string> helpersOf(const HostPlan &plan) {
  std::set<std::string> names;
  for (const HostStep &step : plan)
    if (step.value->op == ir::Op::Call) names.insert(step.value->name);
  return names;
}

Runner printRunner(const Replayed & /*way*/, const RunnerContext &context) {
  // A forced graph is short, so that small runs have it too.
  return {.name = context.helper(kGraphRunner) + (context.edit.isForced ? "<4, 0>" : "<48, 192>"),
          .helpers = {kGraphRunner}};
}

} // namespace warpsmith::rewrite
