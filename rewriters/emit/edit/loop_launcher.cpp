#include "rewriters/emit/edit/loop_launcher.h"

#include "analysis/ir/walk.h"
#include "rewriters/emit/edit/audit.h"
#include "rewriters/emit/print/print_kernel.h"
#include "rewriters/emit/print/queue_helpers.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using frontend::HeldLoop;
using frontend::Parameter;

std::string headOfUse(const Launcher &launcher, const Naming &naming) {
  return concat("static const void *", launcher.useName, "(const ", naming.helperNamespace,
                "::queued_launch &warpsmith_launch, cudaStream_t warpsmith_stream, void **warpsmith_places)");
}

} // namespace

void prepareQueuing(Launcher &launcher, NamePool &pool, const Naming &naming) {
  launcher.recordName = pool.take(launcher.kernel().name + "_arguments");
  launcher.useName = pool.take("use_queued_" + launcher.kernel().name);
  const LauncherNames &names = launcher.signature.names();
  launcher.conditionsToQueue = {
      concat(naming.helperNamespace, "::cannot_fail<",
             launcher.signature.pointerToOriginal(launcher.kernel().declaration.templateArguments), ">(", names.grid,
             ", ", names.block, ", ", names.sharedBytes, ")")};
  if (const int most = launcher.kernel().ir()->maxThreadsPerBlock; most > 0)
    launcher.conditionsToQueue.push_back(
        concat(names.block, ".x * ", names.block, ".y * ", names.block, ".z <= ", most));
  // The queue asks these two itself.
  for (const Condition &condition : launcher.conditions)
    if (condition.test.find(kIsCapturing) == std::string::npos &&
        condition.test.find(kAcceptsBlock) == std::string::npos)
      launcher.conditionsToQueue.push_back(condition.test);
}

std::string printQueueDeclarations(const Launcher &launcher, const Naming &naming) {
  std::string members;
  for (const Parameter &parameter : launcher.signature.parameters())
    members += concat(parameter.typeBefore, parameter.name, parameter.typeAfter, ";\n");
  return concat("namespace {\nstruct __attribute__((may_alias)) ", launcher.recordName, " {\n", members,
                "};\n} // namespace\n", headOfUse(launcher, naming), ";\n\n");
}

std::string printQueuing(const Launcher &launcher, const Naming &naming) {
  const std::string space = naming.helperNamespace + "::", queue = concat(space, kLaunchQueue, "::current()");
  const LauncherNames &names = launcher.signature.names();
  std::string text = concat("if (", space, "queued_launch *warpsmith_launch = ", queue, " ? ", queue, "->add(",
                            join(launcher.conditionsToQueue, " && "), ", ", names.stream, ") : nullptr) {\n",
                            "warpsmith_launch->use = ", launcher.useName, ";\n");
  for (const auto &[member, value] :
       {std::pair("grid", names.grid), {"block", names.block}, {"shared", names.sharedBytes}})
    text += concat("warpsmith_launch->", member, " = ", value, ";\n");
  for (const Parameter &parameter : launcher.signature.parameters())
    text += concat(space, "keep(warpsmith_launch->as<", launcher.recordName, ">().", parameter.name, ", ",
                   parameter.name, ");\n");
  return text + "return;\n}\n";
}

std::string printQueuedUse(const Launcher &launcher, const Naming &naming) {
  std::string places, arguments;
  std::vector<std::string> types;
  for (const Parameter &parameter : launcher.signature.parameters()) {
    places += concat("*warpsmith_places++ = (void *)&warpsmith_kept.", parameter.name, ";\n");
    arguments += ", warpsmith_kept." + parameter.name;
    types.push_back(parameter.typeBefore + parameter.typeAfter);
  }
  const frontend::KernelSource &kernel = launcher.kernel();
  return concat("\n", headOfUse(launcher, naming), " {\n",
                types.empty() ? ""
                              : concat("const ", launcher.recordName, " &warpsmith_kept = warpsmith_launch.as<",
                                       launcher.recordName, ">();\n"),
                "if (!warpsmith_places) {\n", launcher.name,
                "(warpsmith_launch.grid, warpsmith_launch.block, warpsmith_launch.shared, warpsmith_stream", arguments,
                ");\nreturn nullptr;\n}\n", places, "return (const void *)(void (*)(", join(types, ", "), "))",
                kernel.name, kernel.declaration.templateArguments, ";\n}\n");
}

LoopLauncher::LoopLauncher(const LoopEdit &edit, size_t number, const frontend::SourceFile &source,
                           const std::vector<Launcher> &launchers, NamePool &pool, const Naming &naming)
    : edit_(&edit), number_(number), source_(&source), launchers_(&launchers), naming_(&naming),
      queue_(pool.take("queue")) {
  // A forced graph is short, so that small runs have it too.
  const char *graphSizes = edit.isForced ? "<4, 0>" : "<48, 192>";
  for (const std::optional<JoinedSteps> &joined : edit.ways) {
    kernels_.push_back(joined ? pool.take(joined->chain.launches[0].kernel.name) : "");
    runners_.push_back(joined ? pool.take("run_" + kernels_.back())
                              : concat(naming.helperNamespace, "::", kGraphRunner, graphSizes));
  }
}

std::set<std::string> LoopLauncher::helpers() const {
  std::set<std::string> names;
  for (const std::optional<JoinedSteps> &joined : edit_->ways) {
    names.insert(joined ? kTiledPasses : kGraphRunner);
    if (!joined) continue;
    names.insert({kRequiresThat, kSameBits});
    names.merge(helpersOf(joined->chain.launches[0].kernel.body));
    if (!joined->varying.empty()) names.insert(kValuesOf);
    for (const HostStep &step : joined->chain.host)
      if (step.value->op == ir::Op::Call) names.insert(step.value->name);
  }
  return names;
}

std::vector<Replacement> LoopLauncher::openings(LoopTrial trial) const {
  const HeldLoop &loop = *edit_->loop;
  const std::string &text = source_->text;
  const auto gapAt = [&](size_t offset) { return naming_->tracesLines ? " " : breakBefore(text, offset); };
  const std::string type = concat(naming_->helperNamespace, "::", kLaunchQueue);
  std::string declaration = concat(type, " ", queue_, "(", join(runners_, ", "), ");");
  if (trial != LoopTrial::None)
    declaration = concat(kTimedLoop, "<", runners_.empty() ? kUnqueuedLoop : type, "> ", queue_, "(", number_,
                         runners_.empty() ? "" : ", ", join(runners_, ", "), ");");
  std::vector<Replacement> edits{
      {{loop.span.begin, loop.span.begin}, concat(loop.needsBraces ? "{ " : "", declaration, gapAt(loop.span.begin))}};
  for (const HeldLoop::Mark &mark : loop.marks) {
    std::vector<std::string> calls;
    for (const auto &[isMade, method] :
         {std::pair(mark.pauses, "pause"), {mark.resumes, "resume"}, {mark.waits, "will_wait"}})
      if (isMade) calls.push_back(concat(queue_, ".", method, "();"));
    const auto [begin, end] = mark.span;
    if (begin != end && text[begin] == '{')
      edits.push_back({{begin + 1, begin + 1}, " " + join(calls, " ")});
    else
      edits.push_back({{begin, begin}, concat(begin == end ? "" : "{ ", join(calls, " "), gapAt(begin))});
  }
  return edits;
}

std::vector<Replacement> LoopLauncher::closings() const {
  const HeldLoop &loop = *edit_->loop;
  std::vector<Replacement> edits;
  for (const HeldLoop::Mark &mark : loop.marks)
    if (mark.span.begin != mark.span.end && source_->text[mark.span.begin] != '{')
      edits.push_back({{mark.span.end, mark.span.end}, " }"});
  const std::string gap = naming_->tracesLines ? " " : breakBefore(source_->text, loop.span.begin);
  edits.push_back({{loop.span.end, loop.span.end}, concat(gap, queue_, ".finish();", loop.needsBraces ? " }" : "")});
  return edits;
}

const Launcher &LoopLauncher::launcherOf(size_t kernel) const {
  return *std::ranges::find(*launchers_, &source_->kernels.at(kernel),
                            [](const Launcher &one) { return &one.kernel(); });
}

std::string LoopLauncher::qualified(const Step &step, std::string Launcher::*name) const {
  const Launcher &launcher = launcherOf(step.kernel);
  const std::vector<frontend::Scope> &scope = launcher.kernel().declaration.scope;
  return (scope.empty() ? "" : qualifierOf(scope)) + launcher.*name;
}

/// A lambda that tells whether the launches from `later` on are like the first cycle's.
std::string LoopLauncher::printRepeats(const JoinedSteps &joined) const {
  const std::string space = naming_->helperNamespace + "::";
  std::string records;
  std::vector<std::string> shapes, tests;
  for (size_t at = 0; at < joined.cycle.size(); ++at) {
    const Step &step = joined.cycle[at];
    const Signature &signature = launcherOf(step.kernel).signature;
    shapes.push_back(concat("later[", at, "].has_shape_of(launches[", at, "])"));
    const size_t known = tests.size();
    for (const ir::Var &parameter : ir::mentionedIn(step.stage.kernel->body)) {
      if (parameter->argument < 0 || step.stage.sample.changing.contains(parameter)) continue;
      const std::string test = concat(space, kSameBits, "(", valueIn(concat("again", at, "."), signature, parameter),
                                      ", ", valueIn(concat("step", at, "."), signature, parameter), ")");
      if (std::ranges::count(tests, test) == 0) tests.push_back(test);
    }
    if (tests.size() > known)
      records +=
          concat("const auto &again", at, " = later[", at, "].as<", qualified(step, &Launcher::recordName), ">();\n");
  }
  shapes.insert(shapes.end(), tests.begin(), tests.end());
  return concat("[&](const ", space, "queued_launch *later) {\n", records, "return ", join(shapes, " && "), ";\n}");
}

/// The statements that give a pass the numbers which vary. It adds their names.
std::string LoopLauncher::printVarying(const JoinedSteps &joined, ChainNames &names) const {
  const std::string space = naming_->helperNamespace + "::";
  std::string tables, filling;
  for (const auto &[stage, parameter, values] : joined.varying) {
    const Step &step = joined.cycle[stage];
    const std::string name = names.variables[values] =
        names.taken.emplace_back(concat("step", stage, "_", values->name, names.variables.size()));
    const std::string record = concat("launches[(pass.first + cycle) * ", joined.cycle.size(), " + ", stage, "].as<",
                                      qualified(step, &Launcher::recordName), ">().");
    tables += concat(space, kValuesOf, "<", spelling(values->type), "> ", name, " = {};\n");
    filling += concat(space, "keep(", name, ".item[cycle], ",
                      valueIn(record, launcherOf(step.kernel).signature, parameter), ");\n");
  }
  return filling.empty() ? "" : concat(tables, "for (int cycle = 0; cycle < pass.cycles; ++cycle) {\n", filling, "}\n");
}

std::string LoopLauncher::printRunner(const JoinedSteps &joined, const std::string &kernel) const {
  const std::string space = naming_->helperNamespace + "::";
  const size_t length = joined.cycle.size(), least = std::max<size_t>(joined.leastLaunches / length, 2);
  ChainNames names{
      .taken = {"queue", "launches", "count", "least", "repeats", "cycles", "cycle", "pass", "passes", kernel}};
  std::vector<std::string> mismatches{concat("count < least * ", length)};
  std::string records;
  for (size_t at = 0; at < length; ++at) {
    const Step &step = joined.cycle[at];
    const StageVariables &variables = joined.chain.stages[at];
    const std::string record = names.taken.emplace_back(concat("step", at));
    mismatches.push_back(concat("launches[", at, "].use != ", qualified(step, &Launcher::useName)));
    records += concat("const auto &", record, " __attribute__((unused)) = launches[", at, "].as<",
                      qualified(step, &Launcher::recordName), ">();\n");
    for (size_t dimension = 0; dimension < 3; ++dimension) {
      names.variables[variables.grid.at(dimension)] = concat("launches[", at, "].grid.", "xyz"[dimension]);
      names.variables[variables.block.at(dimension)] = concat("launches[", at, "].block.", "xyz"[dimension]);
    }
    for (const auto &[own, shared] : variables.parameters)
      names.variables[shared] = valueIn(record + ".", launcherOf(step.kernel).signature, own);
  }
  const PassVariables &pass = joined.pass;
  for (const ir::Var &variable : {pass.cycles, pass.isLast, pass.from, pass.to})
    names.variables[variable] = "pass." + variable->name;
  const std::string varying = printVarying(joined, names);
  const CheckedLaunch checked = printCheckedLaunch(joined.chain, names, *naming_);
  const auto pair = [](const auto &first, const auto &second) { return concat("{", first, ", ", second, "}"); };

  std::string text = least > 2 ? concat("// Fewer cycles would not repay getting scratch memory.\nconst size_t least = "
                                        "queue.owned.scratch ? 2 : ",
                                        least, ";\n")
                               : "const size_t least = 2;\n";
  text += concat("if (", join(mismatches, " || "), ") return 0;\n", records, checked.checks);
  text += concat("const auto repeats = ", printRepeats(joined), ";\nsize_t cycles = 1;\nwhile (cycles < count / ",
                 length, " && repeats(launches + cycles * ", length, ")) ++cycles;\nif (cycles < least) return 0;\n");
  text += concat("const ", space, kTiledPasses, " passes = {(const void *)", kernel, ", ", joined.sharedBytes, ", ",
                 pair(checked.grid[0], checked.grid[1]), ", ", pair(joined.shape.cells(0), joined.shape.cells(1)), ", ",
                 pair(joined.overlap[0], joined.overlap[1]), ", ", joined.cycleCost, ", ", joined.transferCost, ", ",
                 checked.grid[2], ", ", joined.copies, "};\n");
  return concat(text, "return ", length, " * (size_t)passes.run(queue, (int)cycles, [&](const ", space,
                "tiled_pass &pass) {\n", varying, kernel, "<<<pass.grid, dim3(", joined.shape.threads[0], ", ",
                joined.shape.threads[1], "), ", joined.sharedBytes, ", queue.stream>>>(", join(checked.arguments, ", "),
                ");\n});\n");
}

std::vector<Insertion> LoopLauncher::insertions() const {
  size_t definedAt = 0;
  for (const size_t kernel : edit_->loop->kernels())
    definedAt = std::max(definedAt, source_->kernels[kernel].declaration.definedAt);
  std::vector<Insertion> all;
  for (size_t way = 0; way < edit_->ways.size(); ++way) {
    const std::optional<JoinedSteps> &joined = edit_->ways[way];
    if (!joined) continue;
    const std::string space = naming_->helperNamespace + "::";
    const std::string head = concat("static size_t ", runners_[way], "(", space, kLaunchQueue, " &queue, const ", space,
                                    "queued_launch *launches, size_t count)");
    if (edit_->loop->span.begin < definedAt)
      all.push_back({edit_->loop->helpersAt, {}, shielded(head + ";\n", naming_->usersMacros)});
    const std::string kernel =
        printKernelAs(joined->chain.launches[0].kernel, kernels_[way],
                      {.specifiers = "static __global__ ", .naming = *naming_, .readOnly = joined->readOnly});
    const std::string runner = concat(head, " {\n", printRunner(*joined, kernels_[way]), "}\n");
    all.push_back({definedAt,
                   {},
                   layOut(concat(comment(edit_->headline), kernel, "\n", shielded(runner, naming_->usersMacros)))});
  }
  return all;
}

} // namespace warpsmith::rewrite
