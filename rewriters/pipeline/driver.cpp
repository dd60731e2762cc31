#include "rewriters/pipeline/driver.h"

#include "analysis/structure/verify.h"
#include "support/text.h"

#include <algorithm>
#include <cstdlib>

namespace warpsmith::rewrite {
namespace {

std::optional<Reason> whyUnmet(Need need, const Program &program) {
  const Nest &nest = program.nest;
  switch (need) {
  case Need::Axes: return nest.hasAxes() ? std::nullopt : std::optional(nest.obstacle.value_or(Reason()));
  case Need::AxesIfPossible: return std::nullopt;
  case Need::Interior: return nest.isNarrowed() ? std::nullopt : std::optional(Reason{"no border is split off"});
  case Need::OwnPoints: return nest.isSpread() ? std::optional(Reason{"a warp shares each point"}) : std::nullopt;
  case Need::NoOpaque: return ir::whyEffectsAreUnknown({.location = program.original->location, .body = nest.body});
  case Need::Inexact:
    return program.schedule.numerics == Numerics::Exact ? std::optional(Reason{"the numerics are exact"})
                                                        : std::nullopt;
  }
  return std::nullopt;
}

bool isAskedFor(const Pass &pass, const Schedule &schedule, const Inspection &inspection) {
  if (!pass.rewrite) return true;
  if (!inspection.only.empty() && !inspection.only.contains(pass.name)) return false;
  return schedule.has(*pass.rewrite) ||
         std::ranges::any_of(pass.alsoFor, [&](Rewrite other) { return schedule.has(other); });
}

/// A need of the rewrite that is not met is its reason to decline.
bool meetsNeeds(const Pass &pass, Program &program) {
  for (const Need need : pass.rewrite ? mainPassOf(*pass.rewrite).needs : std::set<Need>()) {
    const std::optional<Reason> reason = whyUnmet(need, program);
    if (!reason) continue;
    if (program.schedule.has(*pass.rewrite)) program.log.decline(*pass.rewrite, reason->text, reason->location);
    return false;
  }
  return std::ranges::none_of(pass.needs, [&](Need need) { return whyUnmet(need, program).has_value(); });
}

std::optional<Reason> flawAfter(const Pass &pass, const Program &program) {
  const Nest &nest = program.nest;
  if (pass.phase < Phase::Nest && nest.hasAxes()) return Reason{"it is too early for axes"};
  if (pass.phase < Phase::Block && (!nest.inner.empty() || !nest.prologue.empty()))
    return Reason{"it is too early for inner axes or a prologue"};
  if (pass.phase < Phase::Late && !nest.epilogue.empty()) return Reason{"it is too early for an epilogue"};
  ir::Block whole = nest.prologue;
  ir::append(whole, {ir::Stmt{ir::If{ir::boolean(true), nest.body, {}}}});
  ir::append(whole, nest.epilogue);
  if (auto flaw = structure::findFlaw(inScope(program, std::move(whole)))) return flaw;
  if (!nest.border) return std::nullopt;
  ir::Block atBorder = nest.prologue;
  ir::append(atBorder, *nest.border);
  ir::Kernel border = inScope(program, std::move(atBorder));
  for (const Axis &axis : nest.axes) border.parameters.push_back(axis.index);
  return structure::findFlaw(border);
}

} // namespace

ir::Kernel inScope(const Program &program, ir::Block code) {
  ir::VarSet outside(program.original->parameters.begin(), program.original->parameters.end());
  for (const HostStep &step : program.plan.steps)
    if (step.variable) outside.insert(step.variable);
  for (const TextureBinding &texture : program.plan.textures) outside.insert(texture.handle);
  for (const auto &[index, bounds] : program.nest.bounds()) outside.insert(index);
  if (program.nest.hasTile) outside.insert(program.nest.hasTile);
  return {.name = program.original->name,
          .location = program.original->location,
          .parameters = {outside.begin(), outside.end()},
          .body = std::move(code)};
}

void runPasses(Program &program, const Inspection &inspection) {
  static const bool kChecks = std::getenv("WARPSMITH_CHECK_IR") != nullptr;
  const Program start = program;
  for (std::set<const Pass *> leftOut;; program = start) {
    std::vector<const Pass *> unproven;
    for (const Pass &pass : allPasses()) {
      if (program.nest.geometry && !pass.takesWholeKernels) continue;
      if (leftOut.contains(&pass) || !isAskedFor(pass, program.schedule, inspection) || !meetsNeeds(pass, program) ||
          !pass.run)
        continue;
      const ir::VarSet before = pass.paysIf ? ir::mentionedIn(program.nest.body) : ir::VarSet();
      pass.run(program);
      if (pass.paysIf && ir::mentionedIn(program.nest.body) != before) unproven.push_back(&pass);
      if (const std::optional<Reason> flaw = kChecks ? flawAfter(pass, program) : std::nullopt)
        throw std::logic_error(concat("after ", pass.name, ", ", flaw->text, " at line ", flaw->location.line));
      if (inspection.afterPass) inspection.afterPass(pass, program);
    }
    std::erase_if(unproven, [&](const Pass *pass) { return pass->paysIf(program); });
    if (unproven.empty() || !inspection.only.empty()) return;
    leftOut.insert(unproven.begin(), unproven.end());
  }
}

} // namespace warpsmith::rewrite
