#include "rewriters/emit/edit/runners.h"

#include "analysis/ir/walk.h"
#include "rewriters/emit/edit/text_edits.h"
#include "rewriters/emit/print/persist_helpers.h"
#include "rewriters/emit/print/print_kernel.h"
#include "rewriters/emit/print/queue_helpers.h"
#include "support/text.h"

namespace warpsmith::rewrite {
namespace {

/// A kernel's share of a resident kernel: its members of the union of arguments, its case, and how a launch is noted.
struct ResidentPart {
  std::string members, call, noting;
};

ResidentPart printPart(const Resident::Part &part, size_t number, const RunnerContext &context, Runner &runner) {
  const ir::Kernel &kernel = part.launch.kernel;
  const std::string function = context.pool.take(kernel.name), member = concat("kernel", number);
  runner.kernels +=
      printKernelAs(
          kernel, function,
          {.specifiers = "static __device__ __forceinline__ ", .naming = context.naming, .takesPlace = true}) +
      "\n";
  runner.helpers.merge(helpersOf(kernel.body));

  ChainNames names{.taken = {"queue", "launches", "count", "table", "launch", "kept", "arguments"}};
  for (const ir::Var &argument : part.launch.arguments)
    names.variables[argument] = context.valueOf(part.sample, "kept", argument);
  const CheckedLaunch checked = printCheckedLaunch({}, {}, &part.launch, names, context.naming);
  std::string members, arguments, copies;
  for (size_t at = 0; at < kernel.parameters.size(); ++at) {
    const ir::Var &parameter = kernel.parameters[at];
    const std::string name = concat("value", at);
    members += concat(ir::isMemory(parameter) ? bufferType(parameter, kernel, context.naming)
                                              : concat(spelling(parameter->type), " "),
                      name, ";\n");
    arguments += concat(", warpsmith_step.arguments.", member, ".", name);
    copies += concat("arguments->", member, ".", name, " = ", checked.arguments[at], ";\n");
  }
  std::string isIts = "launch.use == " + context.useOf(part.sample);
  for (size_t dimension = 0; part.keepsBlocks && dimension < 3; ++dimension)
    isIts += concat(" && launch.block.", "xyz"[dimension], " == ", part.sample.stage.sample.block.at(dimension));
  return {concat("struct {\n", members, "} ", member, ";\n"),
          concat("if (warpsmith_step.kernel == ", number, ") warpsmith_step.each_",
                 part.keepsBlocks ? "block" : "thread", "([&](uint3 warpsmith_thread, uint3 warpsmith_block) {\n",
                 function, "(warpsmith_thread, warpsmith_block, warpsmith_step.block, warpsmith_step.grid", arguments,
                 ");\n});\n"),
          concat("if (", isIts, " && (arguments = table.add(", number, ", launch))) {\n",
                 context.declareRecord(part.sample, "launch", "kept"), checked.checks, copies, "}")};
}

ResidentPart printMoves(const RunnerContext &context) {
  return {context.helper(kQueuedMove) + " moved;\n",
          "if (warpsmith_step.kernel < 0) warpsmith_step.arguments.moved.make(blockIdx.x * blockDim.x + threadIdx.x, "
          "gridDim.x * blockDim.x);\n",
          concat("if (launch.use == ", context.helper("use_queued_move"),
                 " && (arguments = table.add(-1, launch))) {\narguments->moved = launch.as<",
                 context.helper(kQueuedMove), ">();\n}")};
}

} // namespace

Runner printRunner(const BlockSteps &steps, const RunnerContext &context) {
  const char *planner = steps.form == BlockSteps::Form::Butterflies ? kButterflyPass : kRecurrencePass;
  Runner runner{.helpers = helpersOf(steps.each)};
  runner.helpers.insert(planner);
  const std::string kernel = context.introduce(runner, steps.chain, steps.readOnly);
  const Step &sample = steps.samples.back();
  const GeneratedLaunch &launch = steps.chain.launches[0];

  ChainNames ofPass{.taken = {"queue", "launches", "count", "pass", "takes", "launch", "first", "step", kernel}};
  std::string tables, filling;
  std::vector<ir::Expr> values = steps.description;
  for (const auto &[table, entry] : steps.columns) {
    const std::string &name = ofPass.variables[table] =
        ofPass.taken.emplace_back(concat(table->name, values.size() - steps.description.size()));
    tables += concat(context.helper(kValuesOf), "<", spelling(table->type), ", ", table->count, "> ", name, " = {};\n");
    values.push_back(entry);
  }
  ChainNames ofStep = ofPass;
  context.bind(ofStep, sample, steps.chain.stages[0], "launch", "step");
  context.bind(ofPass, sample, steps.chain.stages[0], "launches[0]", "first");
  for (const ir::Var &member : steps.planned) ofPass.variables[member] = "pass." + member->name;
  CheckedLaunch each = printCheckedLaunch(steps.each, values, nullptr, ofStep, context.naming);
  for (size_t at = 0; at < steps.columns.size(); ++at)
    filling += concat(ofPass.variables.at(steps.columns[at].values),
                      ".item[pass.steps] = ", each.values[steps.description.size() + at], ";\n");
  each.values.resize(steps.description.size());
  std::vector<std::string> differences{"launch.use != launches[0].use"}, shape{concat(steps.mostSteps)};
  for (const ir::Var &pointer : launch.arguments)
    if (ir::isMemory(pointer) && pointer->argument >= 0)
      differences.push_back(concat("!", context.helper(kSameBits), "(", ofStep.variables.at(pointer), ", ",
                                   ofPass.variables.at(pointer), ")"));
  for (const int number : steps.shape) shape.push_back(concat(number));
  const CheckedLaunch once = printCheckedLaunch(steps.chain.host, {}, &launch, ofPass, context.naming);

  runner.body =
      concat("if (count < 2 || launches[0].use != ", context.useOf(sample), ") return 0;\n",
             context.declareRecord(sample, "launches[0]", "first"), once.checks, context.helper(planner), "<",
             join(shape, ", "), "> pass;\n", tables, "const auto takes = [&](const ", context.helper("queued_launch"),
             " &launch) -> bool {\n", context.declareRecord(sample, "launch", "step"), "if (",
             join(differences, " || "), ") return false;\n", each.checks, filling, "return pass.add(",
             join(each.values, ", "), ");\n};\n", "while ((size_t)pass.steps < count && pass.steps < ", steps.mostSteps,
             " && takes(launches[pass.steps])) continue;\n", "if (pass.steps < 2) return 0;\npass.finish();\n", kernel,
             "<<<pass.grid, pass.block, 0, queue.stream>>>(", join(once.arguments, ", "), ");\nreturn pass.steps;\n");
  return runner;
}

Runner printRunner(const Resident &resident, const RunnerContext &context) {
  const std::string kernel = context.pool.take(resident.parts[0].sample.stage.kernel->name + "_resident");
  const std::string values = context.pool.take(kernel + "_arguments"), table = context.pool.take(kernel + "_table");
  Runner runner{.name = context.pool.take("run_" + kernel), .helpers = {kResidentSteps}};
  std::vector<ResidentPart> parts;
  for (const Resident::Part &part : resident.parts) parts.push_back(printPart(part, parts.size(), context, runner));
  if (!context.edit.loop->moves.empty()) parts.push_back(printMoves(context));
  std::string members, calls, noting;
  for (const ResidentPart &part : parts) {
    members += part.members;
    calls += part.call;
    noting += part.noting + " else ";
  }
  runner.kernels +=
      shielded(concat("namespace {\nunion ", values, " {\n", members, "};\n} // namespace\ntypedef ",
                      context.helper(kResidentSteps), "<", values, ", ", resident.mostSteps, "> ", table,
                      ";\n\nstatic __global__ void __launch_bounds__(", resident.threads > 0 ? resident.threads : 1024,
                      ") ", kernel, "(const __grid_constant__ ", table, " warpsmith_table) {\n",
                      "for (int warpsmith_at = 0; warpsmith_at < warpsmith_table.count; ++warpsmith_at) {\n",
                      "const auto &warpsmith_step = warpsmith_table.steps[warpsmith_at];\n", calls,
                      "warpsmith_table.end_step(warpsmith_at);\n}\n}\n"),
               context.naming.usersMacros);
  runner.body = concat(
      table, " table = {};\nfor (size_t at = 0; at < count; ++at) {\nconst auto &launch = launches[at];\n", values,
      " *arguments = nullptr;\n", noting, "{\nbreak;\n}\n}\nreturn table.run(queue, (const void *)(void (*)(", table,
      "))", kernel, ", ", resident.threads, ");\n");
  return runner;
}

} // namespace warpsmith::rewrite
