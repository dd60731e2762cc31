#include "rewriters/emit/edit/loop_launcher.h"

#include "rewriters/emit/edit/audit.h"
#include "rewriters/emit/edit/lay_out.h"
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
  if (const uint64_t threads = launcher.edit->outrunsGraphFrom; threads > 0)
    text += concat("warpsmith_launch->is_tuned = warpsmith_launch->threads() >= ", threads, "ull;\n");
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
    : edit_(&edit), number_(number), source_(&source), naming_(&naming), queue_(pool.take("queue")) {
  const RunnerContext context{edit, source, launchers, pool, naming};
  for (const Way &way : edit.ways)
    runners_.push_back(std::visit([&](const auto &one) { return printRunner(one, context); }, way));
}

std::set<std::string> LoopLauncher::helpers() const {
  std::set<std::string> names;
  for (const Runner &runner : runners_) names.insert(runner.helpers.begin(), runner.helpers.end());
  if (!moves().empty()) names.insert(kQueueMoves);
  return names;
}

std::vector<Replacement> LoopLauncher::openings(LoopTrial trial) const {
  const HeldLoop &loop = *edit_->loop;
  const std::string &text = source_->text;
  const auto gapAt = [&](size_t offset) { return naming_->tracesLines ? " " : breakBefore(text, offset); };
  const std::string type = concat(naming_->helperNamespace, "::", kLaunchQueue);
  std::vector<std::string> runners;
  for (const Runner &runner : runners_) runners.push_back(runner.name);
  std::string declaration = concat(type, " ", queue_, "(", join(runners, ", "), ");");
  if (trial != LoopTrial::None)
    declaration = concat(kTimedLoop, "<", runners_.empty() ? kUnqueuedLoop : type, "> ", queue_, "(", number_,
                         runners_.empty() ? "" : ", ", join(runners, ", "), ");");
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
  edits.push_back({{loop.span.end, loop.span.end},
                   concat(gap, queue_, loop.keepsMemory ? ".leave();" : ".finish();", loop.needsBraces ? " }" : "")});
  if (loop.waitedAt) edits.push_back({{*loop.waitedAt, *loop.waitedAt}, concat(" ", queue_, ".has_waited();")});
  return edits;
}

std::vector<Replacement> LoopLauncher::moves() const {
  std::vector<Replacement> edits;
  for (const HeldLoop::Move &move : edit_->loop->moves)
    if (!runners_.empty())
      edits.push_back({move.callee, concat(naming_->helperNamespace, "::queue_", move.isFill ? "fill" : "copy",
                                           move.takesStream ? "_on" : "")});
  return edits;
}

size_t LoopLauncher::helpersAt() const {
  size_t first = edit_->loop->helpersAt;
  for (const HeldLoop::Move &move : edit_->loop->moves) first = std::min(first, move.helpersAt);
  return first;
}

std::vector<Insertion> LoopLauncher::insertions() const {
  size_t definedAt = 0;
  for (const size_t kernel : edit_->loop->kernels())
    definedAt = std::max(definedAt, source_->kernels[kernel].declaration.definedAt);
  std::vector<Insertion> all;
  for (const Runner &runner : runners_) {
    if (runner.body.empty()) continue;
    const std::string space = naming_->helperNamespace + "::";
    const std::string head = concat("static size_t ", runner.name, "(", space, kLaunchQueue, " &queue, const ", space,
                                    "queued_launch *launches, size_t count)");
    if (edit_->loop->span.begin < definedAt)
      all.push_back({edit_->loop->helpersAt, {}, shielded(head + ";\n", naming_->usersMacros)});
    const std::string function = shielded(concat(head, " {\n", runner.body, "}\n"), naming_->usersMacros);
    all.push_back({definedAt, {}, layOut(concat(comment(edit_->headline), runner.kernels, "\n", function))});
  }
  return all;
}

} // namespace warpsmith::rewrite
