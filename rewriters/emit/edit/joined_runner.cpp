#include "rewriters/emit/edit/runners.h"

#include "analysis/ir/walk.h"
#include "rewriters/emit/print/queue_helpers.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

/// A lambda that tells whether the launches from `later` on are like the first cycle's.
std::string printRepeats(const JoinedSteps &joined, const RunnerContext &context) {
  std::string records;
  std::vector<std::string> shapes, tests;
  for (size_t at = 0; at < joined.cycle.size(); ++at) {
    const Step &step = joined.cycle[at];
    shapes.push_back(concat("later[", at, "].has_shape_of(launches[", at, "])"));
    const size_t known = tests.size();
    for (const ir::Var &parameter : ir::mentionedIn(step.stage.kernel->body)) {
      if (parameter->argument < 0 || step.stage.sample.changing.contains(parameter)) continue;
      const std::string test =
          concat(context.helper(kSameBits), "(", context.valueOf(step, concat("again", at), parameter), ", ",
                 context.valueOf(step, concat("step", at), parameter), ")");
      if (std::ranges::count(tests, test) == 0) tests.push_back(test);
    }
    if (tests.size() > known)
      records += concat("const auto &again", at, " = ", context.recordOf(step, concat("later[", at, "]")), ";\n");
  }
  shapes.insert(shapes.end(), tests.begin(), tests.end());
  return concat("[&](const ", context.helper("queued_launch"), " *later) {\n", records, "return ", join(shapes, " && "),
                ";\n}");
}

/// The statements that give a pass the numbers which vary. It adds their names.
std::string printVarying(const JoinedSteps &joined, const RunnerContext &context, ChainNames &names) {
  std::string tables, filling;
  for (const auto &[stage, parameter, values] : joined.varying) {
    const Step &step = joined.cycle[stage];
    const std::string name = names.variables[values] =
        names.taken.emplace_back(concat("step", stage, "_", values->name, names.variables.size()));
    const std::string launch = concat("launches[(pass.first + cycle) * ", joined.cycle.size(), " + ", stage, "]");
    tables +=
        concat(context.helper(kValuesOf), "<", spelling(values->type), ", ", values->count, "> ", name, " = {};\n");
    filling += concat(context.helper("keep"), "(", name, ".item[cycle], ",
                      context.valueOf(step, context.recordOf(step, launch), parameter), ");\n");
  }
  return filling.empty() ? "" : concat(tables, "for (int cycle = 0; cycle < pass.cycles; ++cycle) {\n", filling, "}\n");
}

} // namespace

Runner printRunner(const JoinedSteps &joined, const RunnerContext &context) {
  Runner runner{.helpers = {kTiledPasses}};
  if (!joined.varying.empty()) runner.helpers.insert(kValuesOf);
  const std::string kernel = context.introduce(runner, joined.chain, joined.readOnly);
  const size_t length = joined.cycle.size(), least = std::max<size_t>(joined.leastLaunches / length, 2);
  ChainNames names{
      .taken = {"queue", "launches", "count", "least", "repeats", "cycles", "cycle", "pass", "passes", kernel}};
  std::vector<std::string> mismatches{concat("count < least * ", length)};
  std::string records;
  for (size_t at = 0; at < length; ++at) {
    const Step &step = joined.cycle[at];
    const std::string launch = concat("launches[", at, "]"), record = concat("step", at);
    mismatches.push_back(concat(launch, ".use != ", context.useOf(step)));
    records += context.declareRecord(step, launch, record);
    context.bind(names, step, joined.chain.stages[at], launch, record);
  }
  const PassVariables &pass = joined.pass;
  for (const ir::Var &variable : {pass.cycles, pass.isLast, pass.from, pass.to})
    names.variables[variable] = "pass." + variable->name;
  const std::string varying = printVarying(joined, context, names);
  const GeneratedLaunch &launch = joined.chain.launches[0];
  const std::array sizes{launch.grid[0], launch.grid[1], launch.grid[2], ir::ref(joined.scratchBytes)};
  const CheckedLaunch checked = printCheckedLaunch(joined.chain.host, sizes, &launch, names, context.naming);
  const auto sides = [](const auto &values) { return concat(values[0], ", ", values[1], ", ", values[2]); };
  const std::array tile{joined.shape.cells(0), joined.shape.cells(1), joined.shape.cells(2)};

  std::string &text = runner.body;
  text = least > 2 ? concat("// Fewer cycles would not repay getting scratch memory.\nconst size_t least = "
                            "queue.owned.scratch ? 2 : ",
                            least, ";\n")
                   : "const size_t least = 2;\n";
  text += concat("if (", join(mismatches, " || "), ") return 0;\n", records, checked.checks);
  text +=
      concat("const auto repeats = ", printRepeats(joined, context), ";\nsize_t cycles = 1;\nwhile (cycles < count / ",
             length, " && repeats(launches + cycles * ", length, ")) ++cycles;\nif (cycles < least) return 0;\n");
  text += concat("const ", context.helper(kTiledPasses), " passes = {(const void *)", kernel, ", ", joined.sharedBytes,
                 ", {", sides(checked.values), "}, {", sides(tile), "}, {", sides(joined.overlap), "}, ",
                 joined.cycleCost, ", ", joined.transferCost, ", ", checked.values[3], ", ", joined.copies, "};\n");
  text +=
      concat("return ", length, " * (size_t)passes.run(queue, (int)cycles, [&](const ", context.helper("tiled_pass"),
             " &pass) {\n", varying, kernel, "<<<pass.grid, dim3(", sides(joined.shape.threads), "), ",
             joined.sharedBytes, ", queue.stream>>>(", join(checked.arguments, ", "), ");\n});\n");
  return runner;
}

} // namespace warpsmith::rewrite
